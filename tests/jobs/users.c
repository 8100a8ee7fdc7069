/* Records of every shape, through state and exchanges. It is both C and C++. */
#include <skink.h>

SKINK_RECORD(place, (skink_str, city), (int32_t, zip));
SKINK_LIST(labels, skink_str);
SKINK_ARRAY(octets, uint8_t, 2);
SKINK_OPTIONAL(maybe_score, double);
SKINK_RECORD(user, (int64_t, id), (bool, active), (place, home), (labels, tags), (octets, code),
             (maybe_score, score), (skink_bytes, photo));

SKINK_OPERATOR_LIST_STATE(position, int64_t);
SKINK_VALUE_STATE(last, user);
SKINK_VALUE_STATE(visits, int64_t);

static skink_status ids(skink_ctx *ctx, skink_out(int64_t) out)
{
    const int64_t *stored = skink_state_at(ctx, position, 0);
    int64_t id = stored != NULL ? *stored : skink_subtask(ctx), next = id + skink_parallelism(ctx);

    if (id >= *skink_params(ctx, int64_t))
        return SKINK_END;
    skink_emit_at(out, id, id);
    skink_state_clear(ctx, position);
    skink_state_add(ctx, position, &next);
    return SKINK_MORE;
}
SKINK_SOURCE(ids, int64_t, .params = skink_type_of(int64_t), .state = {&position});

static void make_user(skink_ctx *ctx, const int64_t *id, skink_out(user) out)
{
    const skink_str tags[] = {skink_str_of("new"), skink_str_format(ctx, "no.%d", (int)*id)};
    const uint8_t photo[] = {0, (uint8_t)*id};

    skink_emit(out, .id = *id, .active = *id % 5 != 0, .home = {tags[1], (int32_t) - *id},
               .tags = {tags, (size_t)*id % 3}, .code = {{1, photo[1]}},
               .score = {0.5, *id % 2 == 0}, .photo = {photo, sizeof photo});
}
SKINK_FLAT_MAP(make_user, int64_t, user);

static bool is_active(skink_ctx *ctx, const user *in)
{
    (void)ctx;
    return in->active;
}
SKINK_FILTER(is_active, user);

static void track(skink_ctx *ctx, const user *in, skink_out(user) out)
{
    const user *kept;

    skink_state_put(ctx, last, in);
    if (++*skink_state_edit(ctx, visits) == 1 && *skink_key(ctx, int64_t) == in->id &&
        (kept = skink_state_get(ctx, last)) != NULL)
        skink_forward(out, kept);
}
SKINK_FLAT_MAP(track, user, user, .key = skink_type_of(int64_t), .state = {&last, &visits});

static void newest(user *so_far, const user *in)
{
    *so_far = *in;
}
SKINK_REDUCE(newest, user);

static void home_of(skink_ctx *ctx, const user *in, place *out)
{
    (void)ctx;
    *out = in->home;
}
SKINK_MAP(home_of, user, place);

static void check_zip(skink_ctx *ctx, const place *in)
{
    if (in->zip > 0)
        skink_fail(ctx, "the zip is %d", in->zip);
}
SKINK_SINK(check_zip, place);

int skink_main(skink_env *env)
{
    const int64_t count = skink_arg_int(env, "count", 0), none[] = {0};
    skink_stream(int64_t) all =
        skink_union(skink_add_source(env, ids, .params = skink_value(int64_t, count)),
                    skink_from_elements(env, int64_t, none, 0));
    skink_stream(user) users = skink_filter(skink_flat_map(all, make_user), is_active);
    skink_stream(user) tracked = skink_flat_map(skink_key_by(users, id), track, .uid = "tracked");
    skink_keyed(user) keyed = skink_key_by(tracked, home.city, tags);
    skink_stream(place) places = skink_map(skink_sum(keyed, home.zip), home_of);

    skink_write_text(skink_reduce(keyed, newest), skink_arg(env, "output", NULL));
    skink_add_sink(places, check_zip, .name = "check", .parallelism = 1);
    return skink_execute(env, "users");
}
