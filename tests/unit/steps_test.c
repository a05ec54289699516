#include "expect.h"

#include "rollout/steps.h"

#include <stdlib.h>

enum {
    STEPS = 40,
    ROUNDS = 300
};

static bool leads_to(const Step *earlier, const Step *later) {
    for (size_t index = 0; index < earlier->later.count; index++) {
        if (earlier->later.items[index] == later) {
            return true;
        }
    }
    return false;
}

static void the_weakest_bond_of_a_cycle_gives_way(void **state) {
    Steps steps = {.arena = *state};
    Step *configuration = steps_add(&steps, STEP_WRITE, NULL);
    Step *backend = steps_add(&steps, STEP_WRITE, NULL);
    Step *account = steps_add(&steps, STEP_WRITE, NULL);
    steps_link(&steps, account, backend, BOND_REFERENCE);
    steps_link(&steps, backend, configuration, BOND_REFERENCE);
    steps_link(&steps, configuration, account, BOND_WEBHOOK);
    steps_sort(&steps);
    assert_ptr_equal(steps.items[0], account);
    assert_ptr_equal(steps.items[1], backend);
    assert_ptr_equal(steps.items[2], configuration);
    assert_int_equal(account->pending, 0);
    assert_false(account->overruled);
}

static void a_step_that_is_told_to_follow_itself_is_overruled(void **state) {
    Steps steps = {.arena = *state};
    Step *step = steps_add(&steps, STEP_WRITE, NULL);
    steps_link(&steps, step, step, BOND_AFTER);
    steps_sort(&steps);
    assert_true(step->overruled);
    assert_int_equal(step->pending, 0);
}

static void assert_can_run(const Steps *steps) {
    size_t released[STEPS] = {0};
    for (size_t index = 0; index < steps->count; index++) {
        const Step *step = steps->items[index];
        assert_int_equal(step->position, index);
        assert_int_equal(step->pending, released[index]);
        for (size_t later = 0; later < step->later.count; later++) {
            assert_true(step->later.items[later]->position > index);
            released[step->later.items[later]->position]++;
        }
    }
}

// Needs form no cycle among themselves, so each has to outlast any tangle of weaker bonds.
static void any_graph_can_run_and_keeps_its_needs(void **state) {
    unsigned seed = 1;
    for (size_t round = 0; round < ROUNDS; round++) {
        Steps steps = {.arena = *state};
        Step *all[STEPS];
        Step *needed[STEPS];
        for (size_t index = 0; index < STEPS; index++) {
            needed[index] = index ? all[(size_t)rand_r(&seed) % index] : NULL;
            all[index] = steps_append(&steps, needed[index], STEP_WRITE, NULL);
        }
        for (size_t link = 0; link < round; link++) {
            Step *earlier = all[rand_r(&seed) % STEPS];
            Step *later = all[rand_r(&seed) % STEPS];
            steps_link(&steps, earlier, later, (Bond)(rand_r(&seed) % BOND_NEED));
        }
        steps_sort(&steps);
        assert_can_run(&steps);
        for (size_t index = 1; index < STEPS; index++) {
            assert_true(leads_to(needed[index], all[index]));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_weakest_bond_of_a_cycle_gives_way),
        TEST(a_step_that_is_told_to_follow_itself_is_overruled),
        TEST(any_graph_can_run_and_keeps_its_needs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
