/* Puts the caches into the state in which the program makes the call, before each timed run. */

/* The region's memory in the order in which the program last used it, each with the bytes of other memory used since. */
enum { USE_LIMIT = 64, LINE_BYTES = 64 };
static struct { long start, end, then; } uses[USE_LIMIT];
static int use_count, using_threads;
static char *other_memory;

/* The text has the number of threads, and three numbers for each use. */
static int learn_uses(char *text) {
  size_t bytes = 0;
  using_threads = strtol(text, &text, 10);
  for (use_count = 0; *text && use_count < USE_LIMIT; bytes += uses[use_count++].then) {
    uses[use_count].start = strtol(text, &text, 10);
    uses[use_count].end = strtol(text, &text, 10);
    uses[use_count].then = strtol(text, &text, 10);
  }
  other_memory = mmap(0, bytes + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (other_memory == MAP_FAILED) return use_count = 0;
  madvise(other_memory, bytes, MADV_HUGEPAGE);
  /* Pages that were never written would all be one page of zeros. */
  memset(other_memory, 1, bytes);
  return 1;
}

/* A span may hold addresses that the region never uses and that lead nowhere, so it is only prefetched. */
static void repeat_uses_as(long thread, long threads) {
  const volatile char *other = other_memory;
  for (int at = 0; at < use_count; other += uses[at++].then) {
    long share = (uses[at].end - uses[at].start) / threads + 1, others_share = uses[at].then / threads;
    for (long offset = 0; offset < share; offset += LINE_BYTES)
      __builtin_prefetch((char *)uses[at].start + thread * share + offset);
    for (long offset = 0; offset < others_share; offset += LINE_BYTES) (void)other[thread * others_share + offset];
  }
}

static void repeat_uses(void) {
  if (using_threads < 2) return repeat_uses_as(0, 1);
#pragma omp parallel num_threads(using_threads)
  repeat_uses_as(omp_get_thread_num(), omp_get_num_threads());
}
