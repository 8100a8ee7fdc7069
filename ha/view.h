/* The owner of what a struct ha_view points to. It notices when the view really changes. */
#ifndef SKINK_HA_VIEW_H
#define SKINK_HA_VIEW_H

#include "ha/ha.h"

/* The part of the view that is read from the store. */
SKINK_RECORD(ha_picture, (bool, has_leader), (ha_epoch, epoch), (ha_member, leader),
             (ha_members, standbys), (int32_t, rank));

struct view {
    struct ha_view shown;
    bool changed; /* until its reader resets it */
    ha_picture *picture;
    char *problem;
};

void view_set_picture(struct view *view, const ha_picture *picture);

/* NULL says that the store answers. */
void view_set_problem(struct view *view, const char *problem);

void view_free(struct view *view);

#endif
