/*
 * Session windows in event time: counts each key's events until it has been silent for over 3 ms.
 *
 *     --output FOLDER   default: print
 */
#include <skink.h>

#include "flags.h"

SKINK_RECORD(event, (skink_str, key), (int64_t, time), (int64_t, count));

int skink_main(skink_env *env)
{
    const skink_str a = skink_str_of("a"), b = skink_str_of("b"), c = skink_str_of("c");
    const event all[] = {{a, 1, 1}, {b, 1, 1},  {b, 3, 1}, {b, 5, 1},
                         {c, 6, 1}, {a, 10, 1}, {c, 11, 1}};
    skink_stream(event) events = skink_from_elements(env, event, all, sizeof all / sizeof all[0]);
    skink_keyed(event) keyed = skink_key_by(skink_event_time(events, time), key);

    WRITE_OR_PRINT(env, skink_sum(skink_session(keyed, 3), count, .uid = "sessions"), 0);
    skink_configure(env, "parallelism.default", "1");
    return skink_execute(env, "SessionWindowing");
}
