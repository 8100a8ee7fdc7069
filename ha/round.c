#include "ha/round.h"

/* Something that the round owns: a reply, or a value opened from one. */
struct answer {
    struct round *round;
    znode_reply reply;
    void *block;
};

void multi_add(struct multi *multi, enum znode_op_kind kind, skink_str path, int32_t version)
{
    BUFFER_PUSH(&multi->ops, znode_op, .kind = kind, .path = path, .version = version);
}

size_t multi_seal(struct multi *multi, const struct envelope_format *format, const void *value)
{
    znode_op *op = &BUFFER_ITEMS(&multi->ops, znode_op)[BUFFER_COUNT(&multi->ops, znode_op) - 1];
    struct buffer sealed = {0};

    envelope_seal(format, value, &sealed);
    op->data = bytes_of(memcpy(arena_take(&multi->arena, sealed.size, 1), sealed.data, sealed.size),
                        sealed.size);
    buffer_free(&sealed);
    return op->data.len;
}

znode_request multi_request(const struct multi *multi)
{
    return (znode_request){
        .kind = ZNODE_MULTI,
        .ops = {BUFFER_ITEMS(&multi->ops, znode_op), BUFFER_COUNT(&multi->ops, znode_op)}};
}

void multi_free(struct multi *multi)
{
    arena_free(&multi->arena);
    buffer_free(&multi->ops);
}

static struct answer *new_answer(struct round *round)
{
    struct answer *answer = ARENA_NEW(&round->arena, struct answer, 1);

    answer->round = round;
    BUFFER_PUSH(&round->answers, struct answer *, answer);
    return answer;
}

static void on_reply(void *arg, const znode_reply *reply)
{
    struct answer *answer = arg;
    struct round *round = answer->round;
    znode_reply *copy = RECORD_CLONE(znode_reply, reply);

    answer->block = copy;
    answer->reply = *copy;
    if (--round->awaited == 0)
        round->then(round->arg);
}

const znode_reply *round_submit(struct round *round, const znode_request *request)
{
    struct answer *answer = new_answer(round);

    round->awaited++;
    round->znodes->ops->submit(round->znodes, request, on_reply, answer);
    return &answer->reply;
}

const znode_reply *round_read(struct round *round, enum znode_request_kind kind, skink_str path,
                              bool watch)
{
    return round_submit(round, &(znode_request){.kind = kind, .path = path, .watch = watch});
}

void round_await(struct round *round, loop_fn *then)
{
    round->then = then;
    if (round->awaited == 0)
        then(round->arg);
}

bool round_has(const struct round *round, enum znode_status status)
{
    for (size_t i = 0; i < BUFFER_COUNT(&round->answers, struct answer *); i++)
        if (BUFFER_ITEMS(&round->answers, struct answer *)[i]->reply.status == status)
            return true;
    return false;
}

const void *round_open(struct round *round, const znode_reply *reply,
                       const struct envelope_format *format, struct error *error)
{
    if (reply->status != ZNODE_OK) {
        error_set(error, ERROR_CORRUPT, "cannot read %s: the znode %s", format->what,
                  znode_status_text(reply->status));
        return NULL;
    }
    return new_answer(round)->block = envelope_open(format, reply->data, error);
}

void round_clear(struct round *round)
{
    for (size_t i = 0; i < BUFFER_COUNT(&round->answers, struct answer *); i++)
        free(BUFFER_ITEMS(&round->answers, struct answer *)[i]->block);
    buffer_free(&round->answers);
    arena_free(&round->arena);
    round->awaited = 0;
}

const char *znode_status_text(enum znode_status status)
{
    static const char *const texts[] = {
        [ZNODE_OK] = "is in order",
        [ZNODE_LOST] = "is out of reach",
        [ZNODE_MISSING] = "is missing",
        [ZNODE_EXISTS] = "exists already",
        [ZNODE_BAD_VERSION] = "was changed by someone else",
        [ZNODE_NOT_EMPTY] = "has children",
        [ZNODE_DENIED] = "is closed to this cluster's secret",
        [ZNODE_FAILED] = "was refused by ZooKeeper",
    };

    return texts[status];
}
