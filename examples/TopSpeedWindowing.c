/*
 * A trigger and an evictor: whenever a car has gone another 50 m, it gives the car's fastest
 * reading of the last 10 s. Lines in and out are (car,km/h,metres,milliseconds).
 *
 * It takes the flags of WordCount. With no --input, two cars drive for ever.
 */
#include <skink.h>
#include <stdlib.h>

#include "flags.h"

SKINK_RECORD(reading, (int64_t, car), (int64_t, speed), (double, distance), (int64_t, time));

static void parse(skink_ctx *ctx, const skink_str *line, reading *out)
{
    skink_str rest = skink_str_trim(*line, "()");

    out->car = skink_str_to_int(ctx, skink_str_cut(&rest, ','));
    out->speed = skink_str_to_int(ctx, skink_str_cut(&rest, ','));
    out->distance = skink_str_to_real(ctx, skink_str_cut(&rest, ','));
    out->time = skink_str_to_int(ctx, rest);
}
SKINK_MAP(parse, skink_str, reading);

enum { CARS = 2 };

/* Each car's last reading. */
SKINK_ARRAY(fleet, reading, CARS);
SKINK_OPERATOR_LIST_STATE(on_the_road, fleet);

static void drive(skink_ctx *ctx, int64_t index, reading *out)
{
    const fleet *stored = skink_state_at(ctx, on_the_road, 0);
    int64_t now = skink_processing_time(ctx);
    fleet cars = stored != NULL ? *stored : (fleet){{{0, 50, 0, now}, {1, 50, 0, now}}};
    reading *car = &cars.items[index % CARS];
    int64_t speed = car->speed + (arc4random_uniform(2) == 0 ? 5 : -5);

    if (speed >= 0 && speed <= 100)
        car->speed = speed;
    /* Ten times as fast as life, so that there is something to see. */
    car->distance += (double)car->speed / 3.6 * (double)(now - car->time) / 1000 * 10;
    car->time = now;
    *out = *car;
    skink_state_clear(ctx, on_the_road);
    skink_state_add(ctx, on_the_road, &cars);
}
SKINK_GENERATOR(drive, reading, .state = {&on_the_road});

static double metres_between(const reading *earlier, const reading *later)
{
    return later->distance - earlier->distance;
}
SKINK_DELTA(metres_between, reading);

int skink_main(skink_env *env)
{
    skink_stream(skink_str) lines = read_inputs(env);
    skink_stream(reading) readings =
        lines != NULL
            ? skink_map(lines, parse)
            : skink_generate(env, drive, SKINK_ENDLESS, .parallelism = 1, .per_second = 10);
    skink_keyed(reading) by_car = skink_key_by(skink_event_time(readings, time), car);
    skink_windowed(reading) recent =
        skink_global_window(by_car, .trigger = skink_delta_trigger(50, metres_between),
                            .evictor = skink_time_evictor(SKINK_SECONDS(10)));

    WRITE_OR_PRINT(env, skink_max_by(recent, speed, .uid = "top-speeds"), 0);
    flag_sets_option(env, "execution-mode", "execution.runtime-mode");
    return skink_execute(env, "CarTopSpeedWindowingExample");
}
