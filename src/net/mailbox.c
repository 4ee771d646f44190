#include "net/mailbox.h"

#include <sys/eventfd.h>
#include <unistd.h>

FlowNetMessage *flow_net_queue_pop(FlowNetQueue *queue)
{
    FlowNetMessage *message = TAILQ_FIRST(queue);

    if (message != NULL)
        TAILQ_REMOVE(queue, message, link);
    return message;
}

bool flow_mailbox_open(FlowMailbox *mailbox)
{
    pthread_mutex_init(&mailbox->lock, NULL);
    TAILQ_INIT(&mailbox->messages);
    mailbox->descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return mailbox->descriptor >= 0;
}

void flow_mailbox_close(FlowMailbox *mailbox)
{
    if (mailbox->descriptor >= 0)
        close(mailbox->descriptor);
    pthread_mutex_destroy(&mailbox->lock);
}

void flow_mailbox_ring(FlowMailbox *mailbox)
{
    (void)eventfd_write(mailbox->descriptor, 1);
}

static void silence(FlowMailbox *mailbox)
{
    eventfd_t rings;

    (void)eventfd_read(mailbox->descriptor, &rings);
}

void flow_mailbox_put_all(FlowMailbox *mailbox, FlowNetQueue *messages)
{
    if (TAILQ_EMPTY(messages))
        return;
    pthread_mutex_lock(&mailbox->lock);
    if (TAILQ_EMPTY(&mailbox->messages))
        flow_mailbox_ring(mailbox);
    TAILQ_CONCAT(&mailbox->messages, messages, link);
    pthread_mutex_unlock(&mailbox->lock);
}

void flow_mailbox_put(FlowMailbox *mailbox, FlowNetMessage *message)
{
    FlowNetQueue one = TAILQ_HEAD_INITIALIZER(one);

    TAILQ_INSERT_TAIL(&one, message, link);
    flow_mailbox_put_all(mailbox, &one);
}

FlowNetMessage *flow_mailbox_take(FlowMailbox *mailbox)
{
    FlowNetMessage *message;

    pthread_mutex_lock(&mailbox->lock);
    message = flow_net_queue_pop(&mailbox->messages);
    if (message != NULL && TAILQ_EMPTY(&mailbox->messages))
        silence(mailbox);
    pthread_mutex_unlock(&mailbox->lock);
    return message;
}

void flow_mailbox_take_all(FlowMailbox *mailbox, FlowNetQueue *into)
{
    pthread_mutex_lock(&mailbox->lock);
    TAILQ_CONCAT(into, &mailbox->messages, link);
    silence(mailbox);
    pthread_mutex_unlock(&mailbox->lock);
}
