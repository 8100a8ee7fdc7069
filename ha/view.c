#include "ha/view.h"

#include "base/log.h"

static bool is_same_picture(const ha_picture *a, const ha_picture *b)
{
    struct buffer first = {0}, second = {0};
    bool same;

    record_encode(skink_type_of(ha_picture), a, &first);
    record_encode(skink_type_of(ha_picture), b, &second);
    same = first.size == second.size && memcmp(first.data, second.data, first.size) == 0;
    buffer_free(&first);
    buffer_free(&second);
    return same;
}

void view_set_picture(struct view *view, const ha_picture *picture)
{
    if (view->picture != NULL && is_same_picture(view->picture, picture))
        return;
    free(view->picture);
    view->picture = RECORD_CLONE(ha_picture, picture);
    view->shown.has_leader = view->picture->has_leader;
    view->shown.epoch = view->picture->epoch;
    view->shown.leader = view->picture->leader;
    view->shown.standbys = view->picture->standbys;
    view->shown.rank = view->picture->rank;
    view->changed = true;
}

void view_set_problem(struct view *view, const char *problem)
{
    if (problem == NULL ? view->shown.connected : str_is(str_of(view->problem), problem))
        return;
    if (problem != NULL)
        log_warn("%s", problem);
    free(view->problem);
    view->shown.problem = view->problem = problem != NULL ? xstrdup(problem) : NULL;
    view->shown.connected = problem == NULL;
    view->changed = true;
}

void view_free(struct view *view)
{
    free(view->picture);
    free(view->problem);
}
