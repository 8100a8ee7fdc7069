/*
 * Default uids. An operator without one is named after what it does, with a number for namesakes.
 * Edits may shift those numbers, so a restore goes by marks instead (jobmanager/uid_matching.h).
 */
#include <xxhash.h>

#include "graph/env.h"

/* Of the operators before one, and of those after it, this many count. */
enum { NEIGHBOURS_MOST = 32 };

/* What lies on one side of an operator. No uid or .name is part of it, so either may change. */
struct surroundings {
    uint64_t whole;
    uint64_t parts[NEIGHBOURS_MOST];
    size_t count;
};

struct lineage {
    uint64_t own;
    struct surroundings before, after;
};

static uint64_t mix(uint64_t hash, const void *bytes, size_t size)
{
    return XXH3_64bits_withSeed(bytes, size, hash);
}

static uint64_t mix_text(uint64_t hash, skink_str text)
{
    return mix(hash, text.ptr, text.len);
}

static uint64_t mix_number(uint64_t hash, uint64_t number)
{
    return mix(hash, &(uint64_t){htole64(number)}, sizeof number);
}

static uint64_t hash_settings(const struct stream_operator *op)
{
    const graph_operator *spec = &op->spec;
    uint64_t hash = mix_text(mix_text(0, str_of(op->stem)), spec->subject);

    hash = mix(hash, spec->function.params.ptr, spec->function.params.len);
    hash = mix(hash, spec->settings.ptr, spec->settings.len);
    for (size_t i = 0; i < spec->inputs.len; i++)
        hash = mix_text(mix_text(hash, spec->inputs.items[i].key.fields),
                        spec->inputs.items[i].key.function);
    return hash;
}

static uint64_t hash_edge(const skink_env *env, const struct stream_input *input,
                          uint64_t neighbour)
{
    return mix_text(neighbour,
                    env_operator(env, input->from)->spec.outputs.items[input->from_output].name);
}

static void add_part(struct surroundings *self, uint64_t part)
{
    for (size_t i = 0; i < self->count; i++)
        if (self->parts[i] == part)
            return;
    if (self->count < NEIGHBOURS_MOST)
        self->parts[self->count++] = part;
}

/* Neighbours are summed, so that the order in which the job made them does not count. */
static void add_neighbour(struct surroundings *self, uint64_t edge,
                          const struct surroundings *beyond)
{
    self->whole += mix_number(edge, beyond->whole);
    add_part(self, edge);
    for (size_t i = 0; i < beyond->count; i++)
        add_part(self, beyond->parts[i]);
}

/* Its place in the job's shape is all that parts it from a twin. */
static void mark(struct stream_operator *op, const struct lineage *lineage, uint64_t place,
                 struct arena *arena)
{
    const struct surroundings *before = &lineage->before, *after = &lineage->after;
    const uint64_t all = mix_number(mix_number(lineage->own, before->whole), after->whole);
    const uint64_t signatures[] = {mix_number(before->whole, 1), mix_number(after->whole, 2), all,
                                   mix_number(mix_text(all, op->spec.name), place),
                                   mix_text(3, op->spec.name)};
    uint64_t *traits = ARENA_NEW(arena, uint64_t, 1 + before->count + after->count);
    size_t count = 0;

    traits[count++] = lineage->own;
    for (size_t i = 0; i < before->count; i++)
        traits[count++] = mix_number(before->parts[i], 1);
    for (size_t i = 0; i < after->count; i++)
        traits[count++] = mix_number(after->parts[i], 2);
    op->spec.identity.traits = (operator_marks){traits, count};
    op->spec.identity.signatures =
        (operator_marks){arena_copy(arena, signatures, sizeof signatures),
                         COUNT_OF(signatures) - (op->opts.name == NULL)};
}

static void mark_all(skink_env *env, size_t count)
{
    struct lineage *all = NEW_ARRAY(struct lineage, count);
    uint64_t shape = 0;

    for (size_t i = 0; i < count; i++) {
        const struct stream_operator *op = env_operator(env, i);

        all[i].own = hash_settings(op);
        shape = mix_text(shape, str_of(op->stem));
        for (const struct stream_input *in = op->inputs; in < op->inputs + op->input_count; in++) {
            add_neighbour(&all[i].before, hash_edge(env, in, all[in->from].own),
                          &all[in->from].before);
            shape = mix_number(shape, in->from);
        }
    }
    for (size_t i = count; i-- > 0;) {
        struct stream_operator *op = env_operator(env, i);

        for (const struct stream_input *in = op->inputs; in < op->inputs + op->input_count; in++)
            add_neighbour(&all[in->from].after, hash_edge(env, in, all[i].own), &all[i].after);
        mark(op, &all[i], mix_number(shape, i), &env->arena);
    }
    free(all);
}

static bool uid_is_taken(const skink_env *env, size_t count, size_t by_other_than)
{
    skink_str uid = env_operator(env, by_other_than)->spec.uid;

    for (size_t i = 0; i < count; i++)
        if (i != by_other_than && str_equal(env_operator(env, i)->spec.uid, uid))
            return true;
    return false;
}

static void assign_default_uid(skink_env *env, size_t count, size_t index)
{
    struct stream_operator *op = env_operator(env, index);
    unsigned namesakes = 0;

    op->spec.identity.stem = str_of(op->stem);
    for (size_t i = 0; i < index; i++)
        namesakes += str_is(env_operator(env, i)->spec.identity.stem, op->stem);
    do
        op->spec.uid = default_uid(op->spec.identity.stem, ++namesakes, &env->arena);
    while (uid_is_taken(env, count, index));
}

int identify_operators(skink_env *env, struct error *error)
{
    size_t count = BUFFER_COUNT(&env->operators, struct stream_operator);

    for (size_t i = 0; i < count; i++) {
        struct stream_operator *op = env_operator(env, i);

        op->spec.identity.name = op->spec.name;
        if (op->spec.uid.len == 0) {
            assign_default_uid(env, count, i);
        } else if (uid_is_taken(env, count, i)) {
            error_set(error, ERROR_INVALID, "two operators have the uid \"%s\"", op->spec.uid.ptr);
            return operator_refused(op, error);
        }
    }
    mark_all(env, count);
    return 0;
}
