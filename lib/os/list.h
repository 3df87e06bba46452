/* An intrusive list with O(1) removal. A zeroed head is empty. A cast leads from a link that is its
 * struct's first member to the struct, and TN_LINKED from any other. */
#ifndef TN_OS_LIST_H
#define TN_OS_LIST_H

#include <stddef.h>

struct tn_link {
    struct tn_link *next;
    struct tn_link **back; /* what points to this link */
};

#define TN_LINKED(link, type, member) ((type *)(void *)((char *)(link) - offsetof(type, member)))

static inline void tn_list_push(struct tn_link **head, struct tn_link *link)
{
    *link = (struct tn_link){*head, head};
    if (*head)
        (*head)->back = &link->next;
    *head = link;
}

static inline void tn_list_remove(struct tn_link *link)
{
    *link->back = link->next;
    if (link->next)
        link->next->back = link->back;
}

static inline void tn_list_move(struct tn_link **head, struct tn_link *link)
{
    tn_list_remove(link);
    tn_list_push(head, link);
}

#endif
