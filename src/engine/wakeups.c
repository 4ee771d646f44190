#include "engine/wakeups.h"

#include "base/memory.h"

void flow_wakeups_add(FlowWakeups *wakeups, FlowWakeup wakeup)
{
    wakeups->lanes |= FLOW_LANE_BIT(wakeup.queue.lane);
    for (int i = 0; i < wakeups->count; i++)
    {
        FlowWakeup *item = &wakeups->items[i];

        if (item->queue.lane == wakeup.queue.lane &&
            item->queue.definition_id == wakeup.queue.definition_id)
        {
            item->turn = flow_min(item->turn, wakeup.turn);
            return;
        }
    }
    if (wakeups->count < FLOW_LENGTH_OF(wakeups->items))
        wakeups->items[wakeups->count++] = wakeup;
    else
        wakeups->overflowed = true;
}

bool flow_wakeups_merge(FlowWakeups *wakeups, const FlowWakeups *from, unsigned lanes)
{
    if ((from->lanes & lanes) == 0)
        return false;
    wakeups->lanes |= from->lanes & lanes;
    wakeups->overflowed |= from->overflowed;
    for (int i = 0; i < from->count; i++)
        if ((FLOW_LANE_BIT(from->items[i].queue.lane) & lanes) != 0)
            flow_wakeups_add(wakeups, from->items[i]);
    return true;
}
