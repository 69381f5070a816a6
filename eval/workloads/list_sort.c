/* Merge sort of a linked list of large records. Every step follows a pointer to another page.
   Check: the list is in order, and holds the keys that went in. */
#include "bench.h"

enum { RECORDS = 14000 };

static struct record { struct record *next; u64 key, payload[38]; } records[RECORDS];

static struct record *merge(struct record *a, struct record *b) {
    struct record *head, **tail = &head;
    while (a && b) {
        if (a->key <= b->key)
            *tail = a, tail = &a->next, a = a->next;
        else
            *tail = b, tail = &b->next, b = b->next;
    }
    *tail = a ? a : b;
    return head;
}

/* runs[k] is empty or a sorted list of 2^k records, like the digits of a binary counter. */
static struct record *sort(struct record *list) {
    static struct record *runs[32];
    while (list) {
        struct record *run = list;
        list = list->next, run->next = 0;
        int k = 0;
        for (; runs[k]; runs[k++] = 0)
            run = merge(runs[k], run);
        runs[k] = run;
    }
    for (u64 k = 0; k < LENGTH(runs); k++)
        list = merge(runs[k], list);
    return list;
}

static u64 make_list(void) {
    u64 seed = SEED, sum = 0;
    for (int i = 0; i < RECORDS; i++) {
        records[i].next = &records[i + 1];
        sum += records[i].key = random32(&seed);
    }
    records[RECORDS - 1].next = 0;
    return sum;
}

static int check(const struct record *list, u64 sum) {
    for (u64 last = 0; list && list->key >= last; list = list->next)
        sum -= last = list->key;
    return !list && sum == 0;
}

int main(void) {
    u64 sum = make_list();
    struct record *list = sort(records);
    return report("smallest key", list->key, check(list, sum));
}
