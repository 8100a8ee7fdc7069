#include "task/splits.h"

void splits_select(struct splits *splits, int64_t id)
{
    struct split *slots = BUFFER_ITEMS(&splits->slots, struct split);
    size_t count = BUFFER_COUNT(&splits->slots, struct split), vacant = count;

    for (splits->current = 0; splits->current < count; splits->current++) {
        if (slots[splits->current].serial == 0)
            vacant = splits->current;
        else if (slots[splits->current].id == id)
            return;
    }
    if (vacant == count)
        BUFFER_PUSH(&splits->slots, struct split, 0);
    BUFFER_ITEMS(&splits->slots, struct split)[vacant] = (struct split){id, ++splits->opened};
    splits->current = vacant;
}

void splits_close(struct splits *splits, int64_t id)
{
    for (size_t i = 0; i < BUFFER_COUNT(&splits->slots, struct split); i++)
        if (BUFFER_ITEMS(&splits->slots, struct split)[i].id == id)
            BUFFER_ITEMS(&splits->slots, struct split)[i].serial = 0;
}
