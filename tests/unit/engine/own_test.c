#include "tests/unit/engine/rules.h"

TestSuite(own, .fini = release_heap);

Test(own, a_path_is_as_strong_as_its_weakest_edge)
{
	uint32_t view = held(global("g_a"), "", CH_RANK_REFERENCE, "View");
	uint32_t data = held(view, "View.data", CH_RANK_UNIQUE, "Data");
	uint32_t app = held(global("g_b"), "", CH_RANK_POINTER, "App");
	edge(held(app, "App.store", CH_RANK_POINTER, "Store"), "Store.data", CH_RANK_POINTER, data);
	EXPECT_OWNER(data, "g_b → App.store → Store.data");
	EXPECT_OWNER(view, "g_a");
}

Test(own, each_rank_beats_the_next)
{
	for (enum ch_rank rank = CH_RANK_UNIQUE; rank < CH_RANK_STALE; rank++) {
		uint32_t item = held(global("g_weaker"), "", rank + 1, "Item");
		edge(global("g_stronger"), "", rank, item);
		EXPECT_OWNER(item, "g_stronger");
		release_heap();
	}
}

Test(own, a_global_comes_before_main_and_main_before_other_frames)
{
	uint32_t in_frame = sketch_root(&heap, "work()::item", CH_BAND_LOCAL);
	uint32_t in_main = sketch_root(&heap, "main()::app", CH_BAND_MAIN);
	uint32_t of_all = held(in_frame, "", CH_RANK_POINTER, "Item");
	uint32_t of_two = held(in_frame, "", CH_RANK_POINTER, "Item");
	uint32_t of_one = held(in_frame, "", CH_RANK_POINTER, "Item");
	uint32_t app = held(in_main, "", CH_RANK_POINTER, "App");
	edge(app, "App.first", CH_RANK_POINTER, of_all);
	edge(app, "App.second", CH_RANK_POINTER, of_two);
	uint32_t top = held(global("g_top"), "", CH_RANK_POINTER, "Top");
	edge(held(top, "Top.box", CH_RANK_POINTER, "Box"), "Box.item", CH_RANK_POINTER, of_all);
	EXPECT_OWNER(of_all, "g_top → Top.box → Box.item");
	EXPECT_OWNER(of_two, "main()::app → App.second");
	EXPECT_OWNER(of_one, "work()::item");
}

Test(own, a_void_pointer_under_a_global_beats_an_argument)
{
	uint32_t task =
	    held(sketch_root(&heap, "work()::task", CH_BAND_LOCAL), "", CH_RANK_POINTER, "Task");
	edge(held(global("g_pool"), "", CH_RANK_POINTER, "Pool"), "Pool.data", CH_RANK_OPAQUE, task);
	EXPECT_OWNER(task, "g_pool → Pool.data");
}

Test(own, the_shorter_of_two_equal_paths_wins)
{
	uint32_t far = held(held(global("g_a"), "", CH_RANK_POINTER, "A"), "A.b", CH_RANK_POINTER, "B");
	uint32_t item = held(far, "B.item", CH_RANK_POINTER, "Item");
	edge(held(global("g_z"), "", CH_RANK_POINTER, "Z"), "Z.item", CH_RANK_POINTER, item);
	EXPECT_OWNER(item, "g_z → Z.item");
}

Test(own, a_pointer_to_the_whole_beats_one_to_a_link_inside_with_no_tie)
{
	uint32_t app = held(global("g_z"), "", CH_RANK_POINTER, "App");
	edge(global("g_a"), "", CH_RANK_POINTER, app)->target_offset = 16;
	EXPECT_OWNER(app, "g_z");
	cr_expect_eq(heap.results[app].ties, 0);
}

Test(own, a_global_pointer_is_outranked_by_the_unique_pointer_of_a_local)
{
	uint32_t session = held(global("g_session"), "", CH_RANK_POINTER, "Session");
	uint32_t server =
	    held(sketch_root(&heap, "run()::server", CH_BAND_LOCAL), "", CH_RANK_POINTER, "Server");
	edge(server, "Server.session", CH_RANK_UNIQUE, session);
	EXPECT_OWNER(session, "run()::server → Server.session");
}

Test(own, an_outranked_pointer_holds_what_only_its_own_target_outranks)
{
	uint32_t first = held(global("g_ring"), "", CH_RANK_POINTER, "Left");
	uint32_t second = held(first, "Left.right", CH_RANK_SHARED, "Right");
	edge(second, "Right.left", CH_RANK_SHARED, first);
	edge(global("g_borrower"), "", CH_RANK_REFERENCE, second);
	EXPECT_OWNER(first, "g_ring");
	EXPECT_OWNER(second, "g_ring → Left.right");
}

// `Order.item` is nearer to its root than `Box.item`, and takes the item unless it borrows.
static uint32_t add_contested_item(uint32_t orders)
{
	uint32_t order = held(orders, "[]", CH_RANK_UNIQUE, "Order");
	uint32_t item = held(order, "Order.item", CH_RANK_POINTER, "Item");
	uint32_t shelf = held(global("g_shelf"), "", CH_RANK_POINTER, "Shelf");
	edge(held(shelf, "Shelf.box", CH_RANK_POINTER, "Box"), "Box.item", CH_RANK_POINTER, item);
	return item;
}

Test(own, a_member_borrows_when_a_container_holds_most_of_its_targets)
{
	uint32_t orders = global("g_orders"), stock = global("g_stock");
	uint32_t item = add_contested_item(orders);
	EXPECT_OWNER(item, "g_orders → Order.item");
	for (int i = 0; i < 4; i++)
		edge(held(orders, "[]", CH_RANK_UNIQUE, "Order"), "Order.item", CH_RANK_POINTER,
		     held(stock, "[]", CH_RANK_UNIQUE, "Item"));
	EXPECT_OWNER(item, "g_shelf → Shelf.box → Box.item");
}

Test(own, a_member_borrows_when_many_of_its_instances_point_at_one_block)
{
	uint32_t orders = global("g_orders"), item = add_contested_item(orders);
	for (int i = 0; i < 4; i++)
		edge(held(orders, "[]", CH_RANK_UNIQUE, "Order"), "Order.item", CH_RANK_POINTER, item);
	EXPECT_OWNER(item, "g_shelf → Shelf.box → Box.item");
}

// An intrusive list of the items from `first` to `last`.
static void add_list(uint32_t head, const char *link, uint32_t first, uint32_t last)
{
	uint32_t chain = sketch_chain(&heap, "Item");
	for (uint32_t item = first; item <= last; item++) {
		struct ch_edge_kind *kind = item == first ? edge(head, "", CH_RANK_COLLECTION, item)
		                                          : edge(item - 1, link, CH_RANK_COLLECTION, item);
		kind->chain = chain;
		kind->is_plain = false;
		kind->is_embedded = true;
		kind->is_link = kind->continues = item != first;
	}
}

static uint32_t add_two_lists(uint32_t in_first)
{
	uint32_t some = global("g_some"), all = global("g_all"), first = block("Item"), last = first;
	while (last < first + 19)
		last = block("Item");
	add_list(some, "Item.lru", last + 1 - in_first, last);
	add_list(all, "Item.all", first, last);
	return last;
}

Test(own, a_list_of_all_items_beats_a_list_of_some)
{
	uint32_t last = add_two_lists(10);
	for (uint32_t item = last - 19; item <= last; item++)
		EXPECT_OWNER(item, "g_all");
	cr_expect_eq(result_of(last).confidence, CH_CONFIDENCE_DECLARED);
}

Test(own, two_lists_of_all_items_tie)
{
	uint32_t last = add_two_lists(20);
	for (uint32_t item = last - 19; item <= last; item++)
		EXPECT_OWNER(item, "g_some");
	cr_expect_eq(result_of(last).confidence, CH_CONFIDENCE_GUESS);
}

Test(own, a_stale_word_takes_nothing_from_the_weakest_real_holder)
{
	uint32_t text = held(global("g_text"), "", CH_RANK_UNIQUE, "char[]");
	uint32_t item = held(text, "", CH_RANK_STALE, "Item");
	edge(sketch_root(&heap, "stack", CH_BAND_STACK_WORDS), "", CH_RANK_INTERIOR, item);
	EXPECT_OWNER(item, "stack");
}

Test(own, what_only_a_stale_word_holds_is_apart_and_no_leak)
{
	uint32_t text = held(global("g_text"), "", CH_RANK_UNIQUE, "char[]");
	uint32_t item = held(text, "", CH_RANK_STALE, "Item");
	uint32_t name = held(item, "Item.name", CH_RANK_UNIQUE, "char[]");
	EXPECT_OWNER(item, "(stale pointer)");
	EXPECT_OWNER(name, "(stale pointer) → Item.name");
	cr_expect_eq(result_of(name).state, CH_STATE_REACHABLE);
	cr_expect_eq(result_of(name).confidence, CH_CONFIDENCE_GUESS);
}

Test(own, recursion_folds_by_type)
{
	uint32_t dir = held(global("g_root"), "", CH_RANK_POINTER, "Dir");
	for (int depth = 0; depth < 3; depth++) {
		uint32_t entry = held(dir, "Dir.entries[]", CH_RANK_UNIQUE, "Entry");
		dir = held(entry, "Entry.dir", CH_RANK_UNIQUE, "Dir");
		EXPECT_OWNER(entry, "g_root → Dir.entries[]");
		EXPECT_OWNER(dir, "g_root → Dir.entries → Entry.dir");
	}
	uint32_t name = held(dir, "Dir.name", CH_RANK_UNIQUE, "char[]");
	EXPECT_OWNER(name, "g_root → Dir.name");
}

static uint32_t held_as_expr(uint32_t source, const char *path, const char *type)
{
	uint32_t target = block(type);
	struct ch_edge_kind *kind = edge(source, path, CH_RANK_UNIQUE, target);
	kind->target = ch_names_add(&heap.names, "Expr");
	kind->to_derived = true;
	return target;
}

Test(own, recursion_folds_by_base_class)
{
	uint32_t sum = held_as_expr(global("g_tree"), "", "Sum");
	uint32_t call = held_as_expr(sum, "Sum:Expr.lhs", "Call");
	uint32_t negate = held_as_expr(call, "Call:Expr.arguments[]", "Negate");
	uint32_t number = held_as_expr(negate, "Negate:Expr.operand", "Number");
	uint32_t symbol = held(call, "Call:Expr.symbol", CH_RANK_UNIQUE, "Symbol");
	uint32_t name = held(symbol, "Symbol.name", CH_RANK_UNIQUE, "char[]");
	EXPECT_OWNER(call, "g_tree → Sum.lhs");
	EXPECT_OWNER(negate, "g_tree → Call.arguments[]");
	EXPECT_OWNER(number, "g_tree → Negate.operand");
	EXPECT_OWNER(name, "g_tree → Call.symbol → Symbol.name");
}

// A list of one value, behind a `void *` with a hint.
static uint32_t held_in_list(uint32_t source, const char *path, const char *type)
{
	uint32_t list = held(source, path, CH_RANK_POINTER, "list"), value = block(type);
	uint32_t node = held(list, "list.head", CH_RANK_POINTER, "node");
	edge(node, "node.value", CH_RANK_POINTER, value)->is_opaque = true;
	return value;
}

#define IN_LIST " → list.head → node.value"

Test(own, a_generic_container_that_is_entered_again_is_a_new_step)
{
	uint32_t client = held_in_list(global("g_clients"), "", "client");
	uint32_t reply = held_in_list(client, "client.replies", "reply");
	EXPECT_OWNER(reply, "g_clients" IN_LIST " → client.replies" IN_LIST);
}

Test(own, a_generic_array_that_is_entered_again_is_a_new_step)
{
	uint32_t outer = held(global("g_clients"), "", CH_RANK_POINTER, "array");
	uint32_t client = held(outer, "array.items[]", CH_RANK_OPAQUE, "client");
	uint32_t inner = held(client, "client.replies", CH_RANK_POINTER, "array");
	uint32_t reply = held(inner, "array.items[]", CH_RANK_OPAQUE, "reply");
	EXPECT_OWNER(reply, "g_clients → array.items → client.replies → array.items[]");
}

Test(own, a_cycle_of_types_through_a_generic_container_still_folds)
{
	uint32_t dir = held_in_list(global("g_dirs"), "", "dir");
	for (int depth = 0; depth < 5; depth++)
		dir = held_in_list(dir, "dir.children", "dir");
	EXPECT_OWNER(dir, "g_dirs" IN_LIST " → dir.children" IN_LIST);
}

Test(own, confidence_is_the_least_on_the_path)
{
	uint32_t a = held(global("g_a"), "", CH_RANK_POINTER, "A");
	uint32_t b = held(a, "A.word", CH_RANK_WORD, "B"), c = held(b, "B.c", CH_RANK_UNIQUE, "C");
	uint32_t d = held(c, "C.word", CH_RANK_INTERIOR, "D"), e = held(d, "D.e", CH_RANK_UNIQUE, "E");
	cr_expect_eq(result_of(a).confidence, CH_CONFIDENCE_DECLARED);
	cr_expect_eq(result_of(c).confidence, CH_CONFIDENCE_INFERRED);
	cr_expect_eq(result_of(e).confidence, CH_CONFIDENCE_GUESS);
}

Test(own, a_word_on_a_stack_is_a_guess)
{
	uint32_t item =
	    held(sketch_root(&heap, "stack", CH_BAND_STACK_WORDS), "", CH_RANK_WORD, "Item");
	cr_expect_eq(result_of(item).confidence, CH_CONFIDENCE_GUESS);
}

Test(own, only_an_equal_claim_is_a_tie)
{
	uint32_t item = held(global("g_a"), "", CH_RANK_POINTER, "Item");
	edge(global("g_weaker"), "", CH_RANK_REFERENCE, item);
	edge(sketch_root(&heap, "main()::item", CH_BAND_MAIN), "", CH_RANK_POINTER, item);
	cr_expect_eq(result_of(item).ties, 0);
	edge(global("g_b"), "", CH_RANK_POINTER, item);
	edge(global("g_c"), "", CH_RANK_POINTER, item);
	EXPECT_OWNER(item, "g_a");
	cr_expect_eq(result_of(item).ties, 1);
}

// They are more than one slice of the search, and of more types than it has classes at hand.
Test(own, a_long_queue_gives_every_target_its_owner_and_its_ties)
{
	enum {
		COUNT = 140000,
		TYPES = 300,
		TIED_ONE_IN = 4,
		HOLDS_ONE_IN = 5000
	};
	uint32_t first = global("g_a"), second = global("g_b"), lender = global("g_lender");
	for (uint32_t i = 0; i < COUNT; i++) {
		CH_AUTO_FREE char *type = ch_format("Item%u", i % TYPES);
		uint32_t item = block(type);
		edge(first, "[]", CH_RANK_UNIQUE, item)->target = 0;
		if (i % TIED_ONE_IN == 0)
			edge(second, "[]", CH_RANK_UNIQUE, item)->target = 0;
		else
			edge(lender, "[]", CH_RANK_REFERENCE, item)->target = 0;
		if (i % HOLDS_ONE_IN == 0)
			edge(lender, "", CH_RANK_REFERENCE, held(item, "Item.part", CH_RANK_UNIQUE, "Part"));
	}
	sketch_solve(&heap, 1, false);
	size_t items = 0, parts = 0;
	for (uint32_t vertex = lender + 1; vertex < heap.vertices.count; vertex++) {
		const char *path = ch_names_text(&heap.names, heap.results[vertex].path);
		items += strcmp(path, "g_a[]") == 0;
		parts += strcmp(path, "g_a → Item.part") == 0;
	}
	cr_expect_eq(items, COUNT);
	cr_expect_eq(parts, COUNT / HOLDS_ONE_IN);
	cr_expect_eq(heap.results[lender + 1].ties, COUNT / TIED_ONE_IN);
}
