/* Linked into the user's program. When the region is reached the program becomes a server: for each
   candidate it forks a child, which sees the program's data at its real addresses.

   Requests and replies are lines on the descriptor POLYSEEK_FD.
     server:  load THREADS SYMBOL PATH -> child PID, the child's replies, then exit STATUS
              snapshot                 -> ok BYTES
     child:   trace | reset | keep SLOT -> ok
              run                       -> time NANOSECONDS FELL_BACK
              burst                     -> time NANOSECONDS 0, a mean over many runs
              check SLOT DOUBLE FLOAT   -> ok, or differs WHY
              values                    -> values N...
              quit */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum kind { BYTES, FLOAT, DOUBLE, LONG_DOUBLE, IGNORED };
typedef void (*candidate)(void **variables, long *lengths, long *report);

/* Consecutive written elements of one kind. */
struct run { char *start; size_t size; long kind; };
enum { RUN_LIMIT = 1 << 24, SLOTS = 2 };
static struct { size_t count; struct run at[RUN_LIMIT]; } *runs;
static size_t sorted_runs, total;
static char *pristine, *expected[SLOTS];

static int channel(void) { return atoi(getenv("POLYSEEK_FD")); }

static void reply(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vdprintf(channel(), format, arguments);
  va_end(arguments);
}

/* One byte at a time, since the server and its child share the descriptor. */
static void request(char *line, size_t size) {
  size_t used = 0;
  for (int from = channel(); used + 1 < size; used++) {
    if (read(from, line + used, 1) != 1) _exit(0);
    if (line[used] == '\n') break;
  }
  line[used] = 0;
}

static void *shared(size_t size) {
  void *memory = mmap(0, size + 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) perror("polyseek: mmap"), _exit(1);
  return memory;
}

static long long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* Keeps the last `threads` of the CPUs that the process may use. */
static void pin(int threads) {
  cpu_set_t cpus;
  if (sched_getaffinity(0, sizeof cpus, &cpus)) return;
  for (int cpu = 0; CPU_COUNT(&cpus) > threads; cpu++) CPU_CLR(cpu, &cpus);
  sched_setaffinity(0, sizeof cpus, &cpus);
}

static int by_address(const void *a, const void *b) {
  const struct run *x = a, *y = b;
  return x->start < y->start ? -1 : x->start > y->start;
}

static int extend(struct run *run, struct run next) {
  if (run->kind != next.kind || next.start < run->start || next.start > run->start + run->size) return 0;
  if (next.start + next.size > run->start + run->size) run->size = next.start + next.size - run->start;
  return 1;
}

static void merge_runs(void) {
  qsort(runs->at, runs->count, sizeof runs->at[0], by_address);
  sorted_runs = 0;
  for (size_t at = 0; at < runs->count; at++)
    if (!sorted_runs || !extend(&runs->at[sorted_runs - 1], runs->at[at])) runs->at[sorted_runs++] = runs->at[at];
  runs->count = sorted_runs;
}

/* The region writes this element. */
void *polyseek_written(const void *element, size_t size, long kind) {
  struct run run = {(char *)element, size, kind};
  if (runs->count && extend(&runs->at[runs->count - 1], run)) return run.start;
  if (runs->count == RUN_LIMIT || runs->count > 2 * sorted_runs + 100000) merge_runs();
  if (runs->count == RUN_LIMIT) fputs("polyseek: the region writes too many separate places\n", stderr), _exit(1);
  runs->at[runs->count++] = run;
  return run.start;
}

static void copy_runs(char *store, int into_store) {
  for (size_t at = 0; at < runs->count; store += runs->at[at++].size)
    if (into_store) memcpy(store, runs->at[at].start, runs->at[at].size);
    else memcpy(runs->at[at].start, store, runs->at[at].size);
}

static long double number(const char *at, long kind) {
  union { float f; double d; long double l; } value;
  memcpy(&value, at, kind == FLOAT ? sizeof value.f : kind == DOUBLE ? sizeof value.d : sizeof value.l);
  return kind == FLOAT ? value.f : kind == DOUBLE ? value.d : value.l;
}

/* For double and for float. A request gives their bits. */
union tolerances {
  unsigned long long bits[2];
  double values[2];
};

static long double magnitude(long double value) { return value < 0 ? -value : value; }

/* Integers must be equal. A NaN matches only a NaN. Other numbers must be within a tolerance
   relative to the larger of the number and its neighbours' mean size. */
static int agrees(struct run run, const char *wanted, union tolerances slack) {
  if (run.kind == IGNORED || !memcmp(run.start, wanted, run.size)) return 1;
  if (run.kind == BYTES) return reply("differs an integer differs\n"), 0;
  size_t step = run.kind == FLOAT ? sizeof(float) : run.kind == DOUBLE ? sizeof(double) : sizeof(long double);
  long double tolerance = slack.values[run.kind == FLOAT], mean = 0;
  for (size_t at = 0; at < run.size; at += step) {
    long double want = magnitude(number(wanted + at, run.kind));
    mean += __builtin_isfinite(want) ? want * step / run.size : 0;
  }
  for (size_t at = 0; at < run.size; at += step) {
    long double got = number(run.start + at, run.kind), want = number(wanted + at, run.kind);
    long double scale = magnitude(want) > mean ? magnitude(want) : mean;
    if (got == want || (got != got && want != want)) continue;
    if (__builtin_isfinite(want) && magnitude(got - want) <= tolerance * scale) continue;
    return reply("differs %.17Lg where the original has %.17Lg\n", got, want), 0;
  }
  return 1;
}

static void check(const char *wanted, union tolerances slack) {
  for (size_t at = 0; at < runs->count; wanted += runs->at[at++].size)
    if (!agrees(runs->at[at], wanted, slack)) return;
  reply("ok\n");
}

static int ascending(const void *a, const void *b) { return (*(long long *)a > *(long long *)b) - (*(long long *)a < *(long long *)b); }

/* For a run too short for the clock: the mean of the faster half of many, with warm caches. */
static double burst(candidate function, void **variables, long *lengths, long *report) {
    enum { RUNS = 128 };
    long long times[RUNS], sum = 0;
    for (int at = 0; at < RUNS; at++) {
        copy_runs(pristine, 0);
        long long start = now();
        function(variables, lengths, report);
        times[at] = now() - start;
    }
    qsort(times, RUNS, sizeof times[0], ascending);
    for (int at = 0; at < RUNS / 2; at++) sum += times[at];
    return sum / (RUNS / 2.0);
}

static void child(const char *path, const char *symbol, void **variables, long *lengths) {
  void *library = dlopen(path, RTLD_NOW);
  candidate function = library ? (candidate)dlsym(library, symbol) : 0;
  if (!function) fprintf(stderr, "polyseek: %s\n", dlerror()), _exit(1);
#ifdef M_MMAP_THRESHOLD
  /* A large temporary costs page faults in the real program. glibc would learn to spare later runs those. */
  mallopt(M_MMAP_THRESHOLD, 128 << 10);
#endif
  reply("child %d\n", (int)getpid());
  for (char line[64];;) {
    long report[128] = {0};
    int slot;
    union tolerances slack;
    request(line, sizeof line);
    if (!strcmp(line, "run")) {
      long long start = now();
      function(variables, lengths, report);
      long long end = now();
      reply("time %lld %ld\n", end - start, report[0]);
    } else if (!strcmp(line, "values")) {
      function(variables, lengths, report);
      reply("values");
      for (long at = 1; at <= report[0]; at++) reply(" %ld", report[at]);
      reply("\n");
    } else if (!strcmp(line, "trace")) function(variables, lengths, report), merge_runs(), reply("ok\n");
    else if (!strcmp(line, "burst")) reply("time %.0f 0\n", burst(function, variables, lengths, report));
    else if (!strcmp(line, "reset")) copy_runs(pristine, 0), reply("ok\n");
    else if (sscanf(line, "keep %d", &slot) == 1) copy_runs(expected[slot], 1), reply("ok\n");
    else if (sscanf(line, "check %d %llu %llu", &slot, slack.bits, slack.bits + 1) == 3) check(expected[slot], slack);
    else _exit(0);
  }
}

/* A fork keeps no threads. If the program has run a parallel loop, a child's first one would wait for them for ever. */
static void end_thread_pool(void) {
  enum { OMP_PAUSE_SOFT = 1 };
  int (*pause_all)(int) = (int (*)(int))dlsym(RTLD_DEFAULT, "omp_pause_resource_all");
  if (pause_all) pause_all(OMP_PAUSE_SOFT);
}

void polyseek_serve(void **variables, long *lengths) {
  static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGCHLD};
  struct rlimit no_core = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  for (size_t at = 0; at < sizeof faults / sizeof faults[0]; at++) signal(faults[at], SIG_DFL);
  end_thread_pool();
  runs = shared(sizeof *runs);
  reply("ready\n");
  for (char line[8192], symbol[64];;) {
    int threads, path, status = -1;
    request(line, sizeof line);
    if (sscanf(line, "load %d %63s %n", &threads, symbol, &path) == 2) {
      pid_t pid = fork();
      if (!pid) prctl(PR_SET_PDEATHSIG, SIGKILL), pin(threads), child(line + path, symbol, variables, lengths);
      if (pid > 0) waitpid(pid, &status, 0);
      reply("\nexit %d\n", status);
    } else if (!strcmp(line, "snapshot")) {
      for (size_t at = 0; at < runs->count; at++) total += runs->at[at].size;
      for (int slot = 0; slot < SLOTS; slot++) expected[slot] = shared(total);
      copy_runs(pristine = shared(total), 1);
      reply("ok %zu\n", total);
    }
  }
}

/* Whether this is the entry to the region that is measured. */
int polyseek_arrived(void) {
  static long entries;
  return __atomic_add_fetch(&entries, 1, __ATOMIC_RELAXED) == atol(getenv("POLYSEEK_ENTRY"));
}

/* These two time the region inside the real program. */
static long long started;

void polyseek_start(void) {
  if (polyseek_arrived()) pin(atoi(getenv("OMP_NUM_THREADS"))), started = now();
}

void polyseek_stop(void) {
  if (started) reply("time %lld 0\n", now() - started), _exit(0);
}

__attribute__((constructor)) static void die_with_parent(void) { prctl(PR_SET_PDEATHSIG, SIGKILL); }

/* Generated data: zeroed memory for elements `low` to `high`, and values for them. */
void polyseek_allocate(void *pointer, long low, long high, size_t size) {
  void *memory;
  if (*(void **)pointer) return;
  low = low < 0 ? low : 0;
  size_t count = high > low ? high - low + 1 : 1, bytes;
  if (__builtin_mul_overflow(count, size, &bytes) || bytes / sysconf(_SC_PAGESIZE) > (size_t)sysconf(_SC_PHYS_PAGES) / 2 || posix_memalign(&memory, 64, bytes))
    fputs("polyseek: these sizes need more memory than there is\n", stderr), _exit(1);
  *(char **)pointer = (char *)memset(memory, 0, bytes) - low * (long)size;
}

/* Uniform in [0, 1). */
double polyseek_random(void) {
  static unsigned long long state = 1;
  state = state * 6364136223846793005ull + 1442695040888963407ull;
  return (state >> 11) * 0x1p-53;
}
