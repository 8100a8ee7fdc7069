#include "ha/zookeeper_call.h"

static void answer(const void *context, const znode_reply *reply)
{
    struct zookeeper_call *call = (struct zookeeper_call *)context;

    call->answered(call, reply);
}

static enum znode_status status_of(int code)
{
    switch (code) {
    case ZOK:
        return ZNODE_OK;
    case ZNONODE:
        return ZNODE_MISSING;
    case ZNODEEXISTS:
        return ZNODE_EXISTS;
    case ZBADVERSION:
        return ZNODE_BAD_VERSION;
    case ZNOTEMPTY:
        return ZNODE_NOT_EMPTY;
    case ZNOAUTH:
    case ZINVALIDACL:
        return ZNODE_DENIED;
    case ZBADARGUMENTS:
    case ZUNIMPLEMENTED:
    case ZNOCHILDRENFOREPHEMERALS:
        return ZNODE_FAILED;
    default: /* whatever is not known to be a refusal may have been applied */
        return ZNODE_LOST;
    }
}

static void on_data(int code, const char *data, int size, const struct Stat *stat, const void *call)
{
    znode_reply reply = {.status = status_of(code)};

    if (code == ZOK) {
        reply.data = bytes_of(data, size > 0 ? (size_t)size : 0);
        reply.version = stat->version;
        reply.created = stat->czxid;
        reply.modified = stat->mzxid;
    }
    answer(call, &reply);
}

static void on_children(int code, const struct String_vector *strings, const void *call)
{
    size_t count = code == ZOK ? (size_t)strings->count : 0;
    skink_str *names = NEW_ARRAY(skink_str, count);

    for (size_t i = 0; i < count; i++)
        names[i] = str_of(strings->data[i]);
    answer(call, &(znode_reply){.status = status_of(code), .children = {names, count}});
    free(names);
}

static void on_multi(int code, const void *context)
{
    const struct zookeeper_call *call = context;
    znode_reply reply = {.status = status_of(code)};

    /* The ops before the failed one hold ZOK, and those after it a code of their own. */
    for (size_t i = call->result_count; i-- > 0;)
        if (call->results[i].err == code)
            reply.failed_op = (uint32_t)i;
    answer(call, &reply);
}

static void on_watch_set(int code, const struct Stat *stat, const void *context)
{
    (void)code, (void)stat, (void)context;
}

static void translate(const znode_op *op, const struct ACL_vector *shared, zoo_op_t *out)
{
    const char *path = op->path.ptr, *data = op->data.len > 0 ? (const char *)op->data.ptr : "";
    int size = (int)op->data.len;

    if (op->kind == ZNODE_CHECK)
        zoo_check_op_init(out, path, op->version);
    else if (op->kind == ZNODE_SET)
        zoo_set_op_init(out, path, data, size, op->version, NULL);
    else if (op->kind == ZNODE_DELETE)
        zoo_delete_op_init(out, path, op->version);
    else
        zoo_create_op_init(out, path, data, size,
                           op->kind == ZNODE_CREATE_SHARED ? shared : &ZOO_CREATOR_ALL_ACL,
                           op->kind == ZNODE_CREATE_EPHEMERAL ? ZOO_EPHEMERAL : 0, NULL, 0);
}

static int send_multi(zhandle_t *session, znode_ops ops, struct zookeeper_call *call)
{
    const struct ACL_vector *shared = ZOOKEEPER_SHARED_ACL;
    zoo_op_t *translated = NEW_ARRAY(zoo_op_t, ops.len);
    int code;

    for (size_t i = 0; i < ops.len; i++)
        translate(&ops.items[i], shared, &translated[i]);
    call->results = NEW_ARRAY(zoo_op_result_t, ops.len);
    call->result_count = ops.len;
    code = zoo_amulti(session, (int)ops.len, translated, call->results, on_multi, call);
    free(translated);
    return code;
}

static int dispatch(zhandle_t *session, const znode_request *request, struct zookeeper_call *call)
{
    const char *path = request->path.ptr;

    if (request->kind == ZNODE_MULTI)
        return send_multi(session, request->ops, call);
    if (request->kind == ZNODE_CHILDREN)
        return zoo_aget_children(session, path, request->watch, on_children, call);
    if (request->watch) /* a get leaves no watch on a missing node */
        zoo_aexists(session, path, true, on_watch_set, NULL);
    return zoo_aget(session, path, false, on_data, call);
}

enum znode_status zookeeper_call_send(zhandle_t *session, const znode_request *request,
                                      struct zookeeper_call *call)
{
    znode_request *terminated = RECORD_CLONE(znode_request, request);
    int code = dispatch(session, terminated, call);

    free(terminated);
    return status_of(code);
}
