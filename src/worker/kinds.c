#include "worker/kinds.h"

#include "connectors/connectors.h"
#include "operators/operators.h"

const struct op_kind *find_operator_kind(skink_str name)
{
    static const struct op_kind *const kinds[] = {
        &function_kind,       &rolling_kind,       &time_kind,          &window_kind,
        &sliced_window_kind,  &logged_window_kind, &interval_join_kind, &iteration_head_kind,
        &iteration_tail_kind, &elements_kind,      &file_source_kind,   &file_sink_kind,
        &print_kind,          &sequence_kind,      &socket_source_kind, &socket_sink_kind,
        &two_phase_sink_kind, &async_kind,         &collect_kind,
    };

    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (str_is(name, kinds[i]->name))
            return kinds[i];
    return NULL;
}
