/* Sorted lists, timer queues and maps, each against a plain array. */
#include <skink/types.h>

#include "state/owned_map.h"
#include "state/sorted.h"
#include "state/timer_queue.h"
#include "tests/base/dice.h"
#include "tests/support/scene.h"

enum { ITEMS_MOST = 12000 };

/* So wide that a tree of a few thousand has three levels. */
SKINK_ARRAY(padding, int64_t, 28);
SKINK_RECORD(item, (int64_t, time), (int64_t, serial), (skink_str, text), (padding, unused));

struct stamp {
    int64_t time, serial;
};

struct model {
    struct stamp items[ITEMS_MOST];
    size_t count;
    int64_t serials;
};

static size_t count_until(const struct model *model, int64_t time)
{
    return list_count_until(&(struct slice){(const char *)model->items, model->count},
                            sizeof(struct stamp), time);
}

static int64_t model_add(struct model *model, int64_t time)
{
    size_t at = count_until(model, time);

    memmove(&model->items[at + 1], &model->items[at], (model->count++ - at) * sizeof(struct stamp));
    model->items[at] = (struct stamp){time, ++model->serials};
    return model->serials;
}

static void model_remove(struct model *model, size_t at, size_t count)
{
    model->count -= count;
    memmove(&model->items[at], &model->items[at + count],
            (model->count - at) * sizeof(struct stamp));
}

/* ---- Sorted lists ---- */

struct trial {
    struct model model;
    struct pool pool;
    struct slice list;
    struct dice dice;
    size_t visited;
};

static void add_item(struct trial *trial, int64_t time)
{
    const item added = {time, model_add(&trial->model, time), .text = str_of("its own")};

    owned_copy(&trial->pool, skink_type_of(item),
               sorted_insert(&trial->pool, &trial->list, sizeof added, time), &added);
}

static void assert_item(const struct model *model, size_t index, const item *found)
{
    assert_int_equal(found != NULL ? found->serial : 0,
                     index < model->count ? model->items[index].serial : 0);
    if (found != NULL)
        assert_string_equal(found->text.ptr, "its own");
}

static void expect_next(void *arg, struct slice run)
{
    struct trial *trial = arg;

    assert_true(run.count > 0);
    for (size_t i = 0; i < run.count; i++)
        assert_item(&trial->model, trial->visited++, list_item(&run, sizeof(item), i));
}

static void compare_between(struct trial *trial, int64_t from, int64_t until)
{
    size_t count = count_until(&trial->model, until);

    assert_item(&trial->model, count - 1, sorted_until(&trial->list, sizeof(item), until));
    assert_item(&trial->model, count, sorted_after(&trial->list, sizeof(item), until));
    trial->visited = count_until(&trial->model, from - 1);
    sorted_visit(&trial->list, sizeof(item), from, until, expect_next, trial);
    assert_int_equal(trial->visited, count);
}

static void change_list(struct trial *trial, int64_t time, bool grows)
{
    struct model *model = &trial->model;
    uint64_t choice = dice_below(&trial->dice, 100);
    size_t count = count_until(model, time);
    int64_t last = count > 0 ? model->items[count - 1].time : time;

    if (choice < (grows ? 80 : 20)) {
        add_item(trial, time);
    } else if (choice < 95 || count == 0) {
        assert_int_equal(sorted_remove(&trial->pool, &trial->list, skink_type_of(item), last),
                         count > 0);
        model_remove(model, count - (count > 0), count > 0);
    } else if (choice < 97) {
        sorted_remove_first(&trial->pool, &trial->list, skink_type_of(item));
        model_remove(model, 0, 1);
    } else if (choice == 97 && !grows) {
        sorted_remove_until(&trial->pool, &trial->list, skink_type_of(item),
                            model->items[0].time + 9);
        model_remove(model, 0, count_until(model, model->items[0].time + 9));
    } else if (count == 1 || model->items[count - 2].time < last - 1) {
        sorted_bring_forward(&trial->list, sizeof(item), last, --model->items[count - 1].time);
    }
    pool_collect(&trial->pool);
}

static void a_sorted_list_matches_the_model(void **state)
{
    static const int64_t spans[] = {20, 3000, 1000000};

    (void)state;
    for (uint64_t seed = 0; seed < COUNT_OF(spans); seed++) {
        struct trial *trial = NEW(struct trial);
        size_t as_tree = 0;

        trial->dice.state = seed;
        for (int step = 0; step < 2 * ITEMS_MOST / 3 || trial->model.count > 0; step++) {
            int64_t time = (int64_t)dice_below(&trial->dice, (uint64_t)spans[seed]);

            change_list(trial, time, step < 2 * ITEMS_MOST / 3);
            as_tree += sorted_is_tree(&trial->list);
            if (step % 16 == 0)
                compare_between(trial, time - spans[seed] / 100, time);
            if (step % 5000 == 0) {
                sorted_gather(&trial->pool, &trial->list, sizeof(item));
                assert_int_equal(trial->list.count, trial->model.count);
                compare_between(trial, -ITEMS_MOST, INT64_MAX);
            }
        }
        assert_true(as_tree > ITEMS_MOST / 2);
        assert_int_equal(trial->list.count, 0);
        pool_free(&trial->pool);
        free(trial);
    }
}

/* What a change moves is the rest of its leaf. */
static void a_list_that_grows_backwards_keeps_its_leaves_short(void **state)
{
    struct pool pool = {0};
    struct slice list = {0};

    (void)state;
    for (int64_t time = 200000; time > 0; time--) {
        assert_in_range(sorted_leaf(&list, sizeof time, time)->count, 0, 1024);
        sorted_insert(&pool, &list, sizeof time, time);
        pool_collect(&pool);
    }
    assert_in_range(pool_memory(&pool), 0, 200000 * 3 * sizeof(int64_t));
    sorted_gather(&pool, &list, sizeof(int64_t));
    for (size_t i = 0; i < 200000; i++)
        assert_int_equal(((const int64_t *)list.items)[i], i + 1);
    pool_free(&pool);
}

static void a_long_list_seldom_moves_when_short_ones_join_it_at_both_ends(void **state)
{
    struct pool pool = {0};
    struct slice all = {0};
    size_t copied = 0;

    (void)state;
    for (int64_t i = 0; i < 20000; i++) {
        const struct slice before = all;
        struct slice one = {0};

        owned_append(&pool, &one, skink_type_of(int64_t),
                     &(int64_t){i % 2 == 0 ? i / 2 : -(i + 1) / 2});
        if (i % 2 != 0)
            owned_move_items(&pool, &one, &all, sizeof i);
        owned_move_items(&pool, &all, &one, sizeof i);
        copied += all.items + (i % 2) * sizeof i != before.items ? before.count : 0;
    }
    for (int64_t i = 0; i < 20000; i++)
        assert_int_equal(((const int64_t *)all.items)[i], i - 10000);
    assert_in_range(copied, 0, 5 * 20000);
    pool_free(&pool);
}

/* ---- Timer queues ---- */

static void take_timers(struct timer_queue *queue, struct model *model, int64_t limit, size_t most)
{
    size_t ready = model->count > 0 ? count_until(model, model->items[0].time) : 0;
    struct due_timers due;
    int64_t first = 0;

    assert_int_equal(timer_queue_peek(queue, &first), model->count > 0);
    if (!timer_queue_take(queue, limit, most, &due)) {
        assert_int_equal(count_until(model, limit), 0);
        return;
    }
    assert_true(due.time <= limit && due.time == first && first == model->items[0].time);
    assert_int_equal(due.count, ready < most ? ready : most);
    for (size_t i = 0; i < due.count; i++)
        assert_int_equal(due.items[i].detail, model->items[i].serial);
    model_remove(model, 0, due.count);
}

static void timers_leave_by_time_and_then_by_age(void **state)
{
    static struct model model;

    (void)state;
    for (uint64_t seed = 0; seed < 60; seed++) {
        struct dice dice = {seed};
        struct timer_queue queue = {0};
        int64_t span = INT64_C(1) << seed, now = -span;

        for (int step = 0; step < 3000; step++, now += span / 1024 + (step % 100 == 0)) {
            int64_t time = now - span / 4 + (int64_t)dice_below(&dice, (uint64_t)span);

            if (dice_below(&dice, 200) == 0)
                time = step % 2 == 0 ? INT64_MIN : INT64_MAX;
            timer_queue_add(&queue, time, (struct timer_item){NULL, model_add(&model, time)});
            if (step / 300 % 2 != 0)
                take_timers(&queue, &model, now, 1 + dice_below(&dice, 30));
        }
        while (model.count > 0)
            take_timers(&queue, &model, INT64_MAX, TIMERS_AT_ONCE);
        assert_int_equal(queue.count, 0);
        timer_queue_free(&queue);
    }
}

static void a_timer_with_a_time_of_its_own_takes_little_memory(void **state)
{
    enum { COUNT = 200000 };
    struct timer_queue queue = {0};
    struct due_timers due;

    (void)state;
    for (int64_t i = 0; i < COUNT; i++)
        timer_queue_add(&queue, i * 7919 % COUNT, (struct timer_item){NULL, i});
    for (int64_t i = 0; i < COUNT; i++) {
        assert_in_range(timer_queue_memory(&queue), 0, 30 * COUNT);
        assert_true(timer_queue_take(&queue, INT64_MAX, TIMERS_AT_ONCE, &due));
        assert_int_equal(due.time, i);
    }
    timer_queue_free(&queue);
}

/* ---- Maps ---- */

enum { MAP_KEYS = 3000 };

SKINK_RECORD(by_word, (int64_t, key), (int64_t, value));
SKINK_RECORD(by_text, (skink_str, key), (int64_t, value));

static void change_map(const skink_type *type, const void *keys[MAP_KEYS])
{
    int64_t values[MAP_KEYS] = {0};
    struct owned_map map = {0};
    struct pool pool = {0};
    struct dice dice = {1};
    size_t count = 0;

    for (int64_t step = 1; step <= 120000; step++) {
        size_t key = dice_below(&dice, step % 40000 < 2000 ? 24 : MAP_KEYS);
        char *found = owned_map_find(&pool, &map, type, keys[key]);

        assert_int_equal(found != NULL ? *(int64_t *)(found + type->fields[1].offset) : 0,
                         values[key]);
        if (found != NULL && (step % 40000 > 12000 || dice_below(&dice, 3) == 0)) {
            owned_map_remove(&pool, &map, type, found);
            values[key] = 0;
            count--;
        } else if (found == NULL && step % 40000 <= 12000) {
            found = owned_map_add(&pool, &map, type, keys[key]);
            *(int64_t *)(found + type->fields[1].offset) = values[key] = step;
            count++;
        }
        assert_int_equal(map.items.count, count);
        pool_collect(&pool);
    }
    pool_free(&pool);
}

static void a_map_matches_the_model(void **state)
{
    struct arena *arena = &((struct scene *)*state)->arena;
    const void *words[MAP_KEYS], *texts[MAP_KEYS];

    for (int64_t i = 0; i < MAP_KEYS; i++) {
        const skink_str text = arena_printf(arena, "%d", (int)i);

        words[i] = arena_copy(arena, &(int64_t){i << 40}, sizeof i);
        texts[i] = arena_copy(arena, &text, sizeof text);
    }
    change_map(skink_type_of(by_word), words);
    change_map(skink_type_of(by_text), texts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sorted_list_matches_the_model),
        cmocka_unit_test(a_list_that_grows_backwards_keeps_its_leaves_short),
        cmocka_unit_test(a_long_list_seldom_moves_when_short_ones_join_it_at_both_ends),
        cmocka_unit_test(timers_leave_by_time_and_then_by_age),
        cmocka_unit_test(a_timer_with_a_time_of_its_own_takes_little_memory),
        SCENE_TEST(a_map_matches_the_model),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
