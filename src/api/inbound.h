/*
 * Requests that come in, whether through the listener or through flow_request().
 */
#ifndef FLOW_API_INBOUND_H
#define FLOW_API_INBOUND_H

#include "engine/run.h"
#include "net/net.h"

typedef struct FlowAnswer
{
    int status;      /* 0 if the instance is locked, and the request should be tried again */
    FlowValue *body; /* JSON; the caller releases it */
} FlowAnswer;

/*
 * Act on a call. The answer may be given only once the transaction has committed. Fails only for a
 * fault: what is wrong with the request is an answer.
 */
bool flow_inbound_serve(FlowEngine *engine, const FlowNetEvent *call, bool wait, FlowPace pace,
                        FlowAnswer *answer, FlowError *error);

#endif
