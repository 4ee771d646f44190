/*
 * How exchanges and calls pass between the owner and the network thread. Whoever took a message
 * out of a mailbox is the only one to touch it, so the mailboxes hold the only locks.
 */
#ifndef FLOW_NET_MAILBOX_H
#define FLOW_NET_MAILBOX_H

#include <pthread.h>
#include <sys/queue.h>

#include "net/net.h"

/* The first member of an exchange and of a call; `event.kind` tells which. */
typedef struct FlowNetMessage
{
    FlowNetEvent event;
    TAILQ_ENTRY(FlowNetMessage) link;
} FlowNetMessage;

typedef TAILQ_HEAD(FlowNetQueue, FlowNetMessage) FlowNetQueue;

typedef struct FlowMailbox
{
    pthread_mutex_t lock;
    FlowNetQueue messages;
    int descriptor; /* readable while there are messages */
} FlowMailbox;

/* Remove the oldest message, or return NULL. */
FlowNetMessage *flow_net_queue_pop(FlowNetQueue *queue);

/* Sets errno on failure. The mailbox is to be closed either way. */
bool flow_mailbox_open(FlowMailbox *mailbox);
void flow_mailbox_close(FlowMailbox *mailbox);

void flow_mailbox_put(FlowMailbox *mailbox, FlowNetMessage *message);
void flow_mailbox_put_all(FlowMailbox *mailbox, FlowNetQueue *messages);

/* The oldest message, or NULL. */
FlowNetMessage *flow_mailbox_take(FlowMailbox *mailbox);
void flow_mailbox_take_all(FlowMailbox *mailbox, FlowNetQueue *into);

/* Wake the reader without a message. */
void flow_mailbox_ring(FlowMailbox *mailbox);

#endif
