#include "ha/layout.h"

const struct envelope_format layout_epoch = {"SKZE", 1, "epoch record",
                                             skink_type_of(stored_epoch)};
const struct envelope_format layout_leader = {"SKZL", 1, "leader record",
                                              skink_type_of(stored_leader)};
const struct envelope_format layout_candidate = {"SKZM", 1, "candidate record",
                                                 skink_type_of(ha_member)};
const struct envelope_format layout_job = {"SKZJ", 1, "job record", skink_type_of(ha_job_record)};
const struct envelope_format layout_result = {"SKZR", 1, "job result",
                                              skink_type_of(ha_job_result)};

const struct envelope_format layout_takeovers = {"SKZT", 1, "list of takeovers",
                                                 skink_type_of(ha_takeovers)};

const struct part_layout layout_parts[PART_COUNT] = {
    [PART_ATTEMPTS] = {"attempts", {"SKZA", 1, "attempt record", skink_type_of(stored_part)}},
    [PART_COUNTER] = {"counter", {"SKZN", 1, "checkpoint counter", skink_type_of(stored_part)}},
    [PART_CHECKPOINTS] = {"checkpoints",
                          {"SKZP", 1, "checkpoint pointer", skink_type_of(stored_part)}},
};
