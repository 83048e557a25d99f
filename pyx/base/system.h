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
    void *page = os_map(sizeof *os_known);
    os_known = page && !madvise(page, sizeof *os_known, MADV_WIPEONFORK) ? page : NULL;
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

static void *os_wait_at_gate(void *gate) {
    pthread_mutex_lock(gate);
    pthread_mutex_unlock(gate);
    return (void *) (size_t) os_thread_id();
}

/* Start as many of the threads as the system allows at once, end them, and return the count. */
static int os_try_threads(int wanted, size_t stack_size) {
    pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
    pthread_attr_t attributes;
    pthread_t threads[wanted];
    int count = 0;
    pthread_attr_init(&attributes);
    if (stack_size) pthread_attr_setstacksize(&attributes, stack_size);
    pthread_mutex_lock(&gate);
    while (count < wanted && !pthread_create(threads + count, &attributes, os_wait_at_gate, &gate))
        count++;
    pthread_mutex_unlock(&gate);
    for (int i = 0; i < count; i++) {
        void *thread;
        pthread_join(threads[i], &thread);
        os_await_release((long) (size_t) thread);
    }
    pthread_attr_destroy(&attributes);
    pthread_mutex_destroy(&gate);
    return count;
}
