// Prints this machine's best rate, in bytes or operations a second. A multiplication and an addition count as two.
//
//   limits THREADS read BYTES | limits THREADS float32 | limits THREADS int8 | limits THREADS int4
//
// It prints nothing for integers on a processor without AVX2.
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#if defined(__AVX512BW__)
#include <immintrin.h>
#define WIDTH 64
#define INTRINSIC(name) _mm512_##name
#elif defined(__AVX2__)
#include <immintrin.h>
#define WIDTH 32
#define INTRINSIC(name) _mm256_##name
#else
#define WIDTH 16
#endif

#if defined(__x86_64__)
#define REGISTER "+v"
#else
#define REGISTER "+w"
#endif

// Makes the compiler assume that a vector is read and changed here, at no cost.
#define OPAQUE(vector) __asm__ volatile("" : REGISTER(vector))
#define UNROLLED _Pragma("GCC unroll 16")

typedef float floats __attribute__((vector_size(WIDTH)));
typedef long long integers __attribute__((vector_size(WIDTH)));

// A round of arithmetic lasts a millisecond or less, so even on a busy machine some rounds are not interrupted.
enum { ARITHMETIC_ROUNDS = 2000, ITERATIONS = 50000, SUMS = 12 };
enum { READ_ROUNDS = 5, LINE = 64, HUGE_PAGE = 2 << 20, BYTES_IN_A_ROUND = 200 << 20 };

// One thread's share. A kernel sets `done` to the bytes or operations that it got through.
typedef struct {
    const char *start;
    size_t bytes, passes, streams, prefetch;
    double done;
} Job;

// Reads `streams` parts of its share side by side, which keeps more cache misses in flight than one does.
static void *read_memory(void *argument) {
    Job *job = argument;
    size_t length = job->bytes / job->streams / LINE * LINE;
    integers sum = {0};
    for (size_t pass = 0; pass < job->passes; pass++) {
        for (size_t offset = 0; offset < length; offset += LINE) {
            for (size_t stream = 0; stream < job->streams; stream++) {
                const char *line = job->start + stream * length + offset;
                if (job->prefetch) __builtin_prefetch(line + job->prefetch);
                UNROLLED for (int part = 0; part < LINE; part += WIDTH) sum ^= *(const integers *)(line + part);
            }
        }
        OPAQUE(sum);
    }
    job->done = (double)length * job->streams * job->passes;
    return NULL;
}

static void *multiply_floats(void *argument) {
    floats sums[SUMS] = {0};
    floats factor = sums[0] + 0.5f;
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        UNROLLED for (int sum = 0; sum < SUMS; sum++) {
            OPAQUE(factor);
            sums[sum] += factor * factor;
        }
    }
    UNROLLED for (int sum = 0; sum < SUMS; sum++) OPAQUE(sums[sum]);
    ((Job *)argument)->done = 2.0 * ITERATIONS * SUMS * WIDTH / sizeof(float);
    return NULL;
}

#ifdef INTRINSIC
// Without VNNI, bytes take three instructions, of which the first may saturate. Products of 4-bit weights are small
// enough to be summed in 16 bits for a while, which saves one of the two multiplications.
static inline integers add_products(integers sum, integers bytes, int bits) {
#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)
    return INTRINSIC(dpbusd_epi32)(sum, bytes, bytes);
#else
    integers pairs = INTRINSIC(maddubs_epi16)(bytes, bytes);
    if (bits == 4) return INTRINSIC(add_epi16)(sum, pairs);
    return INTRINSIC(add_epi32)(sum, INTRINSIC(madd_epi16)(pairs, INTRINSIC(set1_epi16)(1)));
#endif
}

__attribute__((always_inline)) static inline void *multiply_integers(Job *job, int bits) {
    integers sums[SUMS] = {0};
    integers bytes = INTRINSIC(set1_epi8)(3);
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        UNROLLED for (int sum = 0; sum < SUMS; sum++) {
            OPAQUE(bytes);
            sums[sum] = add_products(sums[sum], bytes, bits);
            OPAQUE(sums[sum]);
        }
    }
    job->done = 2.0 * ITERATIONS * SUMS * WIDTH;
    return NULL;
}

static void *multiply_int8(void *job) { return multiply_integers(job, 8); }

static void *multiply_int4(void *job) { return multiply_integers(job, 4); }
#endif

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

typedef struct {
    double start, end;
} Span;

// A thread, and when it began and ended each round.
typedef struct {
    pthread_t id;
    void *(*kernel)(void *);
    Job job;
    int threads, rounds;
    atomic_int *arrivals;
    Span *spans;
} Runner;

// The threads begin each round together. They spin between rounds, as waking one would take much of a round.
static void *run_rounds(void *argument) {
    Runner *runner = argument;
    for (int round = 0; round < runner->rounds; round++) {
        atomic_fetch_add(runner->arrivals, 1);
        while (atomic_load(runner->arrivals) < (round + 1) * runner->threads) sched_yield();
        runner->spans[round].start = now();
        runner->kernel(&runner->job);
        runner->spans[round].end = now();
    }
    return NULL;
}

// From the first start to the last end. It is zero unless the threads ran side by side for most of that time.
static double rate_in_round(const Runner *runners, int threads, int round) {
    Span whole = runners[0].spans[round], shared = whole;
    double done = 0;
    for (int index = 0; index < threads; index++) {
        Span span = runners[index].spans[round];
        if (span.start < whole.start) whole.start = span.start;
        if (span.end > whole.end) whole.end = span.end;
        if (span.start > shared.start) shared.start = span.start;
        if (span.end < shared.end) shared.end = span.end;
        done += runners[index].job.done;
    }
    double seconds = whole.end - whole.start;
    return shared.end - shared.start > 0.75 * seconds ? done / seconds : 0;
}

// Runs the kernel on every thread at once, each with the next `job.bytes` of memory.
static double best_rate(void *(*kernel)(void *), int threads, Job job, int rounds) {
    atomic_int arrivals = 0;
    Runner *runners = calloc(threads, sizeof(Runner));
    Span *spans = calloc(threads * rounds, sizeof(Span));
    if (!runners || !spans) exit(1);
    for (int index = 0; index < threads; index++) {
        Runner *runner = &runners[index];
        *runner = (Runner){.kernel = kernel, .job = job, .threads = threads, .rounds = rounds, .arrivals = &arrivals};
        runner->spans = spans + index * rounds;
        runner->job.start += index * job.bytes;
        if (pthread_create(&runner->id, NULL, run_rounds, runner)) exit(1);
    }
    for (int index = 0; index < threads; index++) pthread_join(runners[index].id, NULL);

    double best = 0;
    for (int round = 0; round < rounds; round++) {
        double rate = rate_in_round(runners, threads, round);
        if (rate > best) best = rate;
    }
    free(spans);
    free(runners);
    return best;
}

static double peak_rate(void *(*kernel)(void *), int threads) {
    return best_rate(kernel, threads, (Job){0}, ARITHMETIC_ROUNDS);
}

// The best of several ways to read, in huge pages where there are any.
static double best_read_rate(int threads, size_t bytes) {
    size_t capacity = (bytes / HUGE_PAGE + 1) * HUGE_PAGE;
    char *memory = aligned_alloc(HUGE_PAGE, capacity);
    if (!memory) exit(1);
#ifdef MADV_HUGEPAGE
    madvise(memory, capacity, MADV_HUGEPAGE);
#endif
    memset(memory, 1, capacity);

    Job job = {.start = memory, .bytes = bytes / threads / LINE * LINE, .passes = BYTES_IN_A_ROUND / bytes + 1};
    double best = 0;
    for (job.streams = 1; job.streams <= 8; job.streams *= 2) {
        for (job.prefetch = 0; job.prefetch <= 1024; job.prefetch += 1024) {
            double rate = best_rate(read_memory, threads, job, READ_ROUNDS);
            if (rate > best) best = rate;
        }
    }
    free(memory);
    return best;
}

int main(int count, char **arguments) {
    if (count < 3) return 2;
    int threads = atoi(arguments[1]);
    const char *kind = arguments[2];

    if (!strcmp(kind, "read") && count == 4) printf("%.0f\n", best_read_rate(threads, atoll(arguments[3])));
    if (!strcmp(kind, "float32")) printf("%.0f\n", peak_rate(multiply_floats, threads));
#ifdef INTRINSIC
    if (!strcmp(kind, "int8")) printf("%.0f\n", peak_rate(multiply_int8, threads));
    if (!strcmp(kind, "int4")) printf("%.0f\n", peak_rate(multiply_int4, threads));
#endif
    return 0;
}
