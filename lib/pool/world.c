/* The state that all pools share. */
#include "pool/hooks.h"
#include "pool/siblings.h"

/* Static, so that a pool can always become a root. */
static struct tn_lanes root_lanes;
static struct tn_extra world_extra = {.lanes = &root_lanes};

/* It is marked as checked until the first root is made, which settles whether pools really are. */
tarn_pool tn_world = {.head = {.extra = &world_extra, .flags = TN_POOL_CHECKED}};

atomic_bool tn_is_sampling;
