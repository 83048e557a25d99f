/* The system calls behind system.pyx, once for Windows and once for POSIX. */
#include <pthread.h>
#include <stdlib.h>

#ifdef _OPENMP
#include <omp.h>
#define HAS_OPENMP 1
#define omp_end_pool() omp_pause_resource_all(omp_pause_soft)
#else
#define HAS_OPENMP 0
#define omp_get_max_threads() 1
#define omp_get_num_procs() 1
#define omp_get_thread_limit() 1
#define omp_end_pool()
#endif

/* glibc gives freed pages back at once, and must then fault them in again for the next temporary. */
#ifdef __GLIBC__
#include <malloc.h>
#define os_keep_freed(largest, total) (mallopt(M_MMAP_THRESHOLD, largest), mallopt(M_TRIM_THRESHOLD, total))
#else
#define os_keep_freed(largest, total)
#endif

#ifdef __linux__
#include <sys/mman.h>
static void *os_remap(void *start, size_t size, size_t new_size) {
    void *moved = mremap(start, size, new_size, MREMAP_MAYMOVE);
    return moved == MAP_FAILED ? NULL : moved;
}
#else
#define os_remap(start, size, new_size) NULL
#endif

#ifdef _WIN32
#include <windows.h>

static DWORD importing_thread;
static double nanoseconds_a_tick;

static void os_start(void) {
    LARGE_INTEGER frequency;
    QueryPerformanceFrequency(&frequency);
    nanoseconds_a_tick = 1e9 / frequency.QuadPart;
    importing_thread = GetCurrentThreadId();
}

static double os_now(void) {
    LARGE_INTEGER ticks;
    QueryPerformanceCounter(&ticks);
    return ticks.QuadPart * nanoseconds_a_tick;
}

#define os_nap() Sleep(1)
#define os_map(size) VirtualAlloc(NULL, size, MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE)
#define os_unmap(start, size) VirtualFree(start, 0, MEM_RELEASE)
#define os_process_id() ((long) GetCurrentProcessId())
#define os_on_main_thread() (GetCurrentThreadId() == importing_thread)
#define os_before_fork(handler)

#else
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static double os_now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static void *os_map(size_t size) {
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

#define os_nap() usleep(50)
#define os_unmap(start, size) munmap(start, size)
#define os_before_fork(handler) pthread_atfork(handler, NULL, NULL)
#endif

#ifdef __linux__
#include <sched.h>
#include <sys/syscall.h>
#define os_prefer_huge_pages(start, size) madvise(start, size, MADV_HUGEPAGE)
#define os_thread_id() syscall(SYS_gettid)

/* A system call costs as much as a small parallel op. So these answers are kept, on a page that
 * the kernel clears in the child of any fork. */
static struct { long process; pthread_t main_thread; } *os_known;

static void os_start(void) {
#ifdef MADV_WIPEONFORK
    void *page = os_map(sizeof *os_known);
    os_known = page && !madvise(page, sizeof *os_known, MADV_WIPEONFORK) ? page : NULL;
#endif
}

static long os_process_id(void) {
    if (os_known && !os_known->process) os_known->process = getpid();
    return os_known ? os_known->process : getpid();
}

static int os_on_main_thread(void) {
    if (os_known && os_known->main_thread) return os_known->main_thread == pthread_self();
    if (os_thread_id() != getpid()) return 0;
    if (os_known) os_known->main_thread = pthread_self();
    return 1;
}

/* A joined thread counts against the limits until the kernel has let go of it. */
static void os_await_release(long thread) {
    for (int i = 0; i < 1000 && syscall(SYS_tgkill, getpid(), thread, 0) == 0; i++) sched_yield();
}
#else
#define os_prefer_huge_pages(start, size)
#define os_thread_id() 0
#define os_await_release(thread)
#endif

#ifdef __APPLE__
#define os_start()
#define os_process_id() ((long) getpid())
#define os_on_main_thread() pthread_main_np()
#endif

#ifdef __GLIBC__
/* In a virtual machine an idle core can look busy, and a new thread then waits behind its maker. */
static void os_start_elsewhere(pthread_attr_t *attributes) {
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores)) return;
    CPU_CLR(sched_getcpu(), &cores);
    if (CPU_COUNT(&cores)) pthread_attr_setaffinity_np(attributes, sizeof cores, &cores);
}
#else
#define os_start_elsewhere(attributes)
#endif

typedef void (*OsRole)(void *context, int rank);
typedef struct { OsRole role; void *context; int rank; pthread_t thread; long id; } OsHelper;

static void *os_help(void *argument) {
    OsHelper *helper = argument;
    helper->id = os_thread_id();
    helper->role(helper->context, helper->rank);
    return NULL;
}

/* Play rank 0 here and the others on new threads, as many as the system allows. Return how many
 * threads that took. With `release`, the system no longer counts them. */
static int os_run_with_helpers(OsRole role, void *context, int wanted, size_t stack, int release) {
    OsHelper helpers[wanted];
    pthread_attr_t attributes;
    int count = 0;
    pthread_attr_init(&attributes);
    if (stack) pthread_attr_setstacksize(&attributes, stack);
    os_start_elsewhere(&attributes);
    for (; count < wanted; count++) {
        helpers[count] = (OsHelper) {role, context, count + 1};
        if (pthread_create(&helpers[count].thread, &attributes, os_help, helpers + count)) break;
    }
    pthread_attr_destroy(&attributes);
    role(context, 0);
    for (int i = 0; i < count; i++) {
        pthread_join(helpers[i].thread, NULL);
        if (release) os_await_release(helpers[i].id);
    }
    return count;
}

static void os_pass_gate(void *gate, int rank) {
    if (rank) pthread_mutex_lock(gate);
    pthread_mutex_unlock(gate);
}

/* How many of the threads the system allows at once. */
static int os_try_threads(int wanted, size_t stack) {
    pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&gate);
    int count = os_run_with_helpers(os_pass_gate, &gate, wanted, stack, 1);
    pthread_mutex_destroy(&gate);
    return count;
}
