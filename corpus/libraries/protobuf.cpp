// The fields of protobuf's messages. items.h explains the notes.
#include "libraries/items.h"

#include "shop.pb.h"

shop::Basket *g_basket;

static void fill_text(std::string *text, const std::string &owner)
{
	text->assign(40, 't');
	known(text, "std::string", owner);
	known(text->data(), "std::string buffer", owner);
}

static void fill_item(shop::Item *item, const std::string &path)
{
	fill_text(item->mutable_name(), path + " → shop::Item.name_");
}

static void fill_basket()
{
	const std::string field = "g_basket → shop::Basket.";
	shop::Basket &basket = *(g_basket = new shop::Basket);
	fill_text(basket.mutable_customer(), field + "customer_");
	for (int i = 0; i < 20; i++) {
		known(basket.add_items(), "shop::Item", field + "items_[]");
		fill_item(basket.mutable_items(i), field + "items_");
		fill_text(basket.add_notes(), field + "notes_[]");
		basket.add_stamps(i);
		shop::Item &named = (*basket.mutable_by_name())[long_key(i)];
		known(&named, "google::protobuf::Map<std::string, shop::Item> node", field + "by_name_");
		fill_item(&named, field + "by_name_");
	}
	note_keys(basket.by_name(), field + "by_name_[key]");
	// A cleared element is kept, and a released one stays in its slot.
	basket.mutable_notes()->RemoveLast();
	basket.add_items();
	note("leaked", basket.mutable_items()->ReleaseLast(), "");
	known(basket.items().data(), "google::protobuf::RepeatedPtrField<shop::Item> buffer",
	      field + "items_");
	known(basket.stamps().data(), "google::protobuf::RepeatedField<long> buffer",
	      field + "stamps_");
	known(basket.mutable_gift(), "shop::Item", field + "gift_");
	fill_text(basket.mutable_voucher(), field + "payment_");
}

int main()
{
	apart(fill_basket);
	dump();
}
