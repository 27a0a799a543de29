/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * A workload for one CPU of a guest: stall [DEVICE]
 * "waiter" waits for a mutex, while "holder" computes for 100 ms. Meanwhile "hog" takes the CPU
 * for 300 ms or, with a device, the holder waits in fsync.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t ready, held, waiting;
static const char *device;

static long now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

static void compute(long ms)
{
	long end = now(CLOCK_THREAD_CPUTIME_ID) + ms * 1000000;

	while (now(CLOCK_THREAD_CPUTIME_ID) < end) {
		for (volatile int i = 0; i < 10000; i++)
			;
	}
}

static void become(const char *name, int priority)
{
	prctl(PR_SET_NAME, name);
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ priority }) < 0)
		err(1, "%s", name);
}

static void *waiter(void *unused)
{
	become("waiter", 30);
	sem_post(&ready);
	sem_wait(&held);
	sem_post(&waiting);
	pthread_mutex_lock(&mutex);
	pthread_mutex_unlock(&mutex);
	return unused;
}

static void *hog(void *unused)
{
	become("hog", 20);
	sem_post(&ready);
	sem_wait(&waiting);
	compute(device ? 0 : 300);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[2];
	int fd = -1;

	device = argc > 1 ? argv[1] : NULL;
	if (device && ((fd = open(device, O_WRONLY)) < 0 || write(fd, "x", 1) != 1))
		err(1, "%s", device);
	sem_init(&ready, 0, 0);
	sem_init(&held, 0, 0);
	sem_init(&waiting, 0, 0);
	for (int i = 0; i < 2; i++) {
		pthread_create(&threads[i], NULL, i ? hog : waiter, NULL);
		sem_wait(&ready);
	}
	become("holder", 10);
	pthread_mutex_lock(&mutex);
	sem_post(&held);
	compute(100);
	if (device && fsync(fd) < 0)
		err(1, "%s", device);
	pthread_mutex_unlock(&mutex);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
