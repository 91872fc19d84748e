// Edges to mappings, so that they get owners as blocks do.
//
// The kernel joins anonymous mappings that touch, so a pointer to a page in the middle of one may
// well be to the start of another. It is taken so if the pointers in its place mostly lead to the
// starts of pages. The many pointers to the objects of a pool say nothing of who owns the pool.
#pragma once

#include "src/engine/type/scanner.h"

// Which of the roots' mappings the address lies in, or NULL.
const struct ch_range *ch_mapping_at(struct ch_scanner *scanner, uint64_t address);

// A garbage-collected heap has millions of words that lead from one mapping into another, and those
// give no edge. True if the word that is being scanned is such a one, and need not be followed.
bool ch_pass_over_word(struct ch_scanner *scanner, uint64_t address);

// For a pointer that leads to no block.
void ch_note_mapping_pointer(struct ch_scanner *scanner, const struct ch_pointer *pointer,
                             enum ch_rank rank);
// False for a noted pointer that can no longer become an edge.
bool ch_may_hold_mapping(const struct ch_scanner *scanner, const struct ch_mapping_pointer *noted);
// Drops what has been noted.
void ch_forget_mapping_pointers(struct ch_scanner *scanner);
// Turns what has been noted into vertices and edges.
void ch_add_mapping_edges(struct ch_scanner *scanner);

// True for a root that is a mapping itself, or words on a stack.
bool ch_names_no_owner(const struct ch_scanner *scanner, ch_vertex source);
