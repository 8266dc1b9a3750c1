CFLAGS = -O3 -march=native
CPPFLAGS = -Iinclude

heat: main.o heat.fast.o
	$(CC) $(CFLAGS) $^ -o $@

%.fast.c: %.c %.recipe include/heat.h
	polyseek apply $< --recipe $*.recipe --cc '$(CC)' --cflags '$(CFLAGS)' $(CPPFLAGS) -o $@

main.o: include/heat.h
.SECONDARY: heat.fast.c
