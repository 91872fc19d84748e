// Many vertices that get their classes at once are taken in slices. Threads give them the classes
// that exist, and sift the edges that leave them. One thread does what changes a queue or the tree,
// in the order of the vertices. None of this keeps winners.
#pragma once

#include "src/engine/own/queues.h"

// Gives the queue's targets their classes, and queues their edges.
void ch_take_in_slices(struct ch_search *search, struct ch_queue *queue);

// Gives the vertex its class. Its edges may wait until ch_slice_finish.
void ch_start_in_slice(struct ch_search *search, uint32_t vertex, uint32_t class);
void ch_slice_finish(struct ch_search *search);

void ch_slice_destroy(struct ch_slice *slice);
