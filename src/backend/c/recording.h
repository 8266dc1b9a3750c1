struct polyseek_visit { void *record; long began, depth; };
extern __thread volatile long *polyseek_path __attribute__((__tls_model__("initial-exec")));
extern __thread long polyseek_countdowns[] __attribute__((__tls_model__("initial-exec")));
extern void *polyseek_note(int, int, const long *, int);
extern void polyseek_noted(void *, long);
extern long polyseek_now(void), polyseek_peek(const void *, unsigned long);
static __inline__ void polyseek_enter(struct polyseek_visit *visit, long site) {
  volatile long *path = polyseek_path;
  visit->depth = path[0];
  path[1 + (visit->depth < 27 ? visit->depth : 27)] = site;
  path[0] = visit->depth + 1;
}
static __inline__ void polyseek_leave(struct polyseek_visit *visit) {
  polyseek_path[0] = visit->depth;
  if (__builtin_expect(visit->record != 0, 0)) polyseek_noted(visit->record, visit->began);
}
