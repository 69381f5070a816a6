/* Discrete-event simulation of a closed network of queues, with the events in a skew heap.
   Check: time never runs backwards, and Little's law holds exactly: the queues' lengths,
   integrated over time, equal the sum of the jobs' waits. */
#include "bench.h"

enum { STATIONS = 2048, JOBS = 3000, EVENTS = 8000 };

/* A job in service is in the heap; a waiting one is in its station's queue. */
static struct job { u64 done, since, station; struct job *left, *right, *behind; u64 message[18]; } jobs[JOBS];
static struct station { struct job *first, *last; u64 busy, waiting, changed, area, statistics[18]; } stations[STATIONS];
static struct job *events;
static u64 now, total_wait, seed = SEED;

static struct job *meld(struct job *a, struct job *b) {
    struct job *root, **hole = &root;
    while (a && b) {
        struct job *early = a->done <= b->done ? a : b;
        b = early == a ? b : a;
        a = early->right;
        early->right = early->left;
        *hole = early, hole = &early->left;
    }
    *hole = a ? a : b;
    return root;
}

static inline void change_queue(struct station *station, int by) {
    station->area += station->waiting * (now - station->changed);
    station->changed = now, station->waiting += by;
}

static void serve(struct job *job) {
    job->done = now + 1 + below(&seed, 1 + below(&seed, 100000));
    job->left = job->right = 0;
    events = meld(events, job);
}

static void arrive(struct job *job) {
    struct station *station = &stations[job->station = below(&seed, STATIONS)];
    if (!station->busy) {
        station->busy = 1;
        serve(job);
        return;
    }
    *(station->waiting ? &station->last->behind : &station->first) = job;
    station->last = job, job->since = now;
    change_queue(station, 1);
}

static void depart(struct station *station) {
    station->busy = station->waiting != 0;
    if (station->busy) {
        struct job *next = station->first;
        station->first = next->behind;
        total_wait += now - next->since;
        change_queue(station, -1);
        serve(next);
    }
}

static int simulate(void) {
    for (int i = 0; i < JOBS; i++)
        arrive(&jobs[i]);
    for (int i = 0; i < EVENTS; i++) {
        struct job *job = events;
        if (job->done < now)
            return 0;
        now = job->done, events = meld(job->left, job->right);
        depart(&stations[job->station]);
        arrive(job);
    }
    return 1;
}

static int check(void) {
    u64 area = 0, waits = total_wait, population = 0;
    for (struct station *station = stations; station < stations + STATIONS; station++) {
        change_queue(station, 0);
        area += station->area, population += station->busy + station->waiting;
        const struct job *job = station->first;
        for (u64 i = 0; i < station->waiting; i++, job = job->behind)
            waits += now - job->since;
    }
    return area == waits && population == JOBS;
}

int main(void) {
    int right = simulate() && check();
    return report("simulated time", now, right);
}
