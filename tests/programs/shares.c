// Runs the kernels' own protocol for the shares of a tile on the host. Each group is a coroutine, and a random one of those
// that are resident goes on after every access to the counter. It prints how often each outcome was seen.

#include <assert.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#define INLINE static inline
#define ROLLED
#define __global
#define MOST_GROUPS 24
typedef unsigned uint;

typedef struct {
    ucontext_t context;
    char stack[1 << 15];
    uint own;
    bool may_wait;
    bool has_ended;
} Group;

static ucontext_t scheduler;
static Group groups[MOST_GROUPS];
static Group *running;
static uint slices, tile_counter, arrivals, joined_shares;
static uint waits_that_succeeded, waits_that_timed_out, failed_swaps;

static void let_others_run(void) { swapcontext(&running->context, &scheduler); }

static uint add_to_counter(uint *counter, uint addend) {
    let_others_run();
    arrivals++;
    return *counter += addend;
}

static uint read_counter(const uint *counter) {
    let_others_run();
    return *counter;
}

static uint compare_and_swap(uint *counter, uint expected, uint replacement) {
    const uint before = read_counter(counter);
    if (before == expected) *counter = replacement;
    else failed_swaps++;
    return before;
}

static void reset_counter(uint *counter) {
    let_others_run();
    *counter = 0;
}

#include "../../crates/gemmsmith-codegen/src/tensor/nvidia/join/shares.cl"

static void run_group(void) {
    const uint shares = arrive_for_shares(&tile_counter, slices, running->own, running->may_wait);
    assert(shares == 0 || arrivals == slices);
    assert((shares & joined_shares) == 0);
    joined_shares |= shares;
    if (running->own != 0 && running->may_wait) {
        if (shares != 0) waits_that_succeeded++;
        else waits_that_timed_out++;
    }
    running->has_ended = true;
}

static void prepare_group(Group *group, uint own) {
    group->own = own;
    group->may_wait = rand() % 4 != 0;
    group->has_ended = false;
    getcontext(&group->context);
    group->context.uc_stack = (stack_t){.ss_sp = group->stack, .ss_size = sizeof group->stack};
    group->context.uc_link = &scheduler;
    makecontext(&group->context, run_group, 0);
}

// Groups start in order, and at most `resident` of them run at once. The owners of shares are anywhere among them.
static void run_launch(uint share_count, uint resident) {
    const uint first_owner = rand() % slices;
    for (uint i = 0; i < slices; i++) prepare_group(&groups[(first_owner + i) % slices], i < share_count ? 1 << i : 0);
    arrivals = 0;
    joined_shares = 0;
    for (uint ended = 0; ended < slices;) {
        const uint started = ended + resident < slices ? ended + resident : slices;
        running = &groups[rand() % started];
        if (running->has_ended) continue;
        swapcontext(&scheduler, &running->context);
        ended += running->has_ended;
    }
    assert(joined_shares == (1u << share_count) - 1);
    assert(tile_counter == 0);
}

int main(void) {
    for (slices = 2; slices <= MOST_GROUPS; slices++)
        for (uint share_count = 1; share_count <= slices && share_count <= MOST_SHARES; share_count++)
            for (uint resident = 1; resident <= slices; resident++) run_launch(share_count, resident);
    printf("%u %u %u\n", waits_that_succeeded, waits_that_timed_out, failed_swaps);
}
