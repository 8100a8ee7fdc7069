/* A test's inputs and watched streams. */
#include <stdio.h>
#include <utlist.h>

#include "graph/draft.h"
#include "harness/harness.h"
#include "record/text.h"

struct sighting {
    void *record; /* one block */
    int64_t timestamp;
};

struct port_op {
    struct op op;
    struct port *port;
};

static skink_test *test_of(const skink_node *node)
{
    return CONTAINER_OF(node->env, skink_test, env);
}

/* ---- The operators ---- */

static void open_port(struct op *op)
{
    struct port *port = ((skink_test *)op->task->owner)->ports;

    while (!str_is(op->spec->uid, port->uid))
        port = port->next;
    ((struct port_op *)op)->port = port;
    port->op = op;
    port->watermark = op->watermark;
}

static skink_status poll_input(struct op *op)
{
    op->task->resume_ns = NO_DEADLINE;
    return ((skink_test *)op->task->owner)->ending ? SKINK_END : SKINK_MORE;
}

const struct op_kind test_input_kind = {
    .name = "test-input", .size = sizeof(struct port_op), .open = open_port, .poll = poll_input};

static void see_records(struct op *op, const struct op_input *input, const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        BUFFER_PUSH(&((struct port_op *)op)->port->seen, struct sighting,
                    record_clone(input->type, batch->records + i * input->type->value_size),
                    batch->timestamps[i]);
}

static void see_watermark(struct op *op, int64_t ms, bool idle)
{
    operator_advance(op, ms, idle);
    ((struct port_op *)op)->port->watermark = op->watermark;
}

const struct op_kind test_output_kind = {.name = "test-output",
                                         .size = sizeof(struct port_op),
                                         .open = open_port,
                                         .process = see_records,
                                         .watermark = see_watermark};

/* ---- Building ---- */

static struct port *add_port(skink_test *test, struct draft *draft)
{
    struct port *port = ARENA_NEW(draft->arena, struct port, 1), *other;
    size_t count;

    if (test->host.graph != NULL)
        draft_refuse(draft, "inputs and watched streams come before the test's first step");
    LL_COUNT(test->ports, other, count);
    port->uid = draft->op.opts.uid = arena_printf(draft->arena, "test port %zu", count).ptr;
    port->watermark = SKINK_NO_TIMESTAMP;
    LL_APPEND(test->ports, port);
    return port;
}

skink_node *skink_raw_test_input(skink_test *test, const skink_type *type, const skink_opts *opts)
{
    struct draft draft;
    struct port *port;
    skink_node *node;

    if (!draft_begin(&draft, &test->env, NULL, opts))
        return &test->env.inert;
    draft.output = draft_type(&draft, type);
    draft.op.timed = true;
    port = add_port(test, &draft);
    port->is_input = true;
    port->node = node = draft_add(&draft, test_input_kind.name, "input");
    return node;
}

skink_node *skink_raw_test_watch(skink_node *node, const skink_opts *opts)
{
    struct draft draft;

    if (!draft_begin(&draft, node->env, node, opts))
        return &node->env->inert;
    add_port(test_of(node), &draft)->node = node;
    draft_add(&draft, test_output_kind.name, "watch");
    return node;
}

/* NULL, with the test failed, if the stream is no such port. */
static struct port *port_of(const skink_node *node, bool is_input)
{
    harness_is_running(test_of(node));
    for (struct port *port = test_of(node)->ports; port != NULL; port = port->next)
        if (port->node == node && port->is_input == is_input)
            return port;
    skink_env_fail(node->env, is_input ? "a test can send only to a skink_test_input"
                                       : "a test can look only at a stream with skink_test_watch");
    return NULL;
}

/* ---- Sending ---- */

static struct op *input_of(const skink_node *node)
{
    const struct port *port = port_of(node, true);

    if (test_of(node)->ending)
        skink_env_fail(node->env, "a test cannot send after skink_test_end");
    return harness_is_running(test_of(node)) ? port->op : NULL;
}

void skink_raw_test_send(skink_node *node, const void *records, const int64_t *timestamps,
                         size_t count)
{
    struct op *input = input_of(node);

    if (input == NULL)
        return;
    for (size_t i = 0; i < count; i++)
        link_emit(input->outputs, (const char *)records + i * node->type->value_size,
                  timestamps != NULL ? timestamps[i] : SKINK_NO_TIMESTAMP);
    operator_flush_links(input);
    harness_settle(test_of(node));
}

void skink_raw_test_send_watermark(skink_node *node, int64_t ms, bool idle)
{
    struct op *input = input_of(node);

    if (input == NULL)
        return;
    operator_advance(input, ms, idle);
    harness_settle(test_of(node));
}

/* ---- Looking ---- */

static const struct sighting *sighting_at(const skink_node *node, size_t index)
{
    const struct port *port = port_of(node, false);

    return port != NULL && index < BUFFER_COUNT(&port->seen, struct sighting)
               ? &BUFFER_ITEMS(&port->seen, struct sighting)[index]
               : NULL;
}

size_t skink_raw_test_count(skink_node *node)
{
    const struct port *port = port_of(node, false);

    return port != NULL ? BUFFER_COUNT(&port->seen, struct sighting) : 0;
}

const void *skink_raw_test_record(skink_node *node, size_t index)
{
    const struct sighting *seen = sighting_at(node, index);

    return seen != NULL ? seen->record : NULL;
}

int64_t skink_raw_test_timestamp(skink_node *node, size_t index)
{
    const struct sighting *seen = sighting_at(node, index);

    return seen != NULL ? seen->timestamp : SKINK_NO_TIMESTAMP;
}

int64_t skink_raw_test_watermark(skink_node *node)
{
    const struct port *port = port_of(node, false);

    return port != NULL ? port->watermark : SKINK_NO_TIMESTAMP;
}

static void forget_sightings(struct port *port)
{
    for (size_t i = 0; i < BUFFER_COUNT(&port->seen, struct sighting); i++)
        free(BUFFER_ITEMS(&port->seen, struct sighting)[i].record);
    buffer_free(&port->seen);
}

const char *skink_raw_test_take(skink_node *node)
{
    struct port *port = port_of(node, false);
    const char *error = skink_test_error(test_of(node));

    if (port == NULL)
        return arena_printf(&node->env->arena, "failed: %s\n", error).ptr;
    port->text.size = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&port->seen, struct sighting); i++) {
        const struct sighting *seen = &BUFFER_ITEMS(&port->seen, struct sighting)[i];

        record_format(node->type, seen->record, &port->text);
        if (seen->timestamp != SKINK_NO_TIMESTAMP)
            buffer_printf(&port->text, " @%lld", (long long)seen->timestamp);
        buffer_append(&port->text, "\n", 1);
    }
    if (error != NULL)
        buffer_printf(&port->text, "failed: %s\n", error);
    forget_sightings(port);
    return buffer_text(&port->text);
}

bool skink_raw_test_expect(skink_node *node, const char *text, const char *file, int line)
{
    const char *found = skink_raw_test_take(node);

    if (strcmp(found, text) == 0)
        return true;
    fprintf(stderr, "%s:%d: expected:\n%s\n%s:%d: but got:\n%s\n", file, line, text, file, line,
            found);
    test_of(node)->unmet = true;
    return false;
}

void ports_free(skink_test *test)
{
    for (struct port *port = test->ports; port != NULL; port = port->next) {
        forget_sightings(port);
        buffer_free(&port->text);
    }
}
