// Dispatches deliveries: standard containers around an older core of raw new and hand-made lists.
#include "services/truth_std.h"

#include <any>
#include <array>
#include <deque>
#include <forward_list>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

#define OWNER(member) "g_depot > " member

static uint64_t seed = 5;

template <class T> class Chain
{
	struct Cell {
		T value;
		Cell *next;
	};
	Cell *first = nullptr;

  public:
	~Chain()
	{
		while (Cell *cell = first) {
			first = cell->next;
			delete cell;
		}
	}
	void push(const T &value)
	{
		first = new Cell{value, first};
	}
};

struct Scan {
	long time;
	int hub;
};
struct Parcel {
	char *barcode = nullptr;
	double kilograms = 1.5;
	~Parcel()
	{
		delete[] barcode;
	}
};
struct Asset {
	virtual ~Asset() = default;
	std::string registration = "registered in the northern region";
};
struct Tracked : virtual Asset {
	std::deque<int> speeds;
};
struct Loadable : virtual Asset {
	std::forward_list<long> seals;
};
struct Van : Tracked, Loadable {
	std::multiset<int> shifts;
};
struct Bicycle : Loadable {
	int gears = 7;
};
struct Customer {
	std::string address = "1400 Long Meadow Road, second floor";
	std::unordered_set<int> zones;
};
struct Customs {
	long tariff, value, origin, invoice, broker;
};
struct Notifier {
	long channel, attempts, delay, deadline;
	long operator()() const
	{
		return channel + delay;
	}
};
struct Shipment {
	Parcel *parcels = nullptr;
	Chain<Scan> scans;
	std::weak_ptr<Customer> recipient;
	std::optional<std::string> note;
	std::variant<int, std::string, std::vector<Scan>> destination;
	std::any paperwork;
	std::function<long()> on_delivery;
	~Shipment()
	{
		delete[] parcels;
	}
};
struct Depot {
	std::unordered_map<int, Shipment *> shipments;
	std::map<int, std::shared_ptr<Customer>> customers;
	std::vector<std::unique_ptr<Loadable>> fleet;
	std::multimap<int, std::tuple<int, std::string>> incidents;
	std::array<std::list<std::pair<int, std::string>>, 4> docks;
};

Depot *g_depot;

static std::shared_ptr<Customer> find_customer(int id)
{
	auto &customer = g_depot->customers[id];
	if (!customer) {
		// A plain new, as in the code that predates make_shared.
		customer.reset(new Customer);
		truth_label(customer.get(), "Customer", OWNER("customers"));
		truth::control(customer, "std::shared_ptr<Customer>", OWNER("customers"));
		truth::string(customer->address, OWNER("address"));
		customer->zones = {id % 7, id % 11};
		truth::hashed(customer->zones, "std::unordered_set<int>", OWNER("zones"));
	}
	return customer;
}

static Shipment *book(int id)
{
	auto *shipment = new Shipment;
	truth_label(shipment, "Shipment", OWNER("shipments"));
	unsigned count = 2 + truth_random(&seed, 3);
	shipment->parcels = new Parcel[count];
	truth_label(shipment->parcels, "Parcel[]", OWNER("parcels"));
	for (unsigned i = 0; i < count; i++) {
		truth::Scope scope("char[]", OWNER("barcode"));
		shipment->parcels[i].barcode = new char[20];
		snprintf(shipment->parcels[i].barcode, 20, "PK%08d-%u", id, i);
	}
	shipment->recipient = find_customer(truth_random(&seed, 90));
	if (id % 2)
		truth::string(shipment->note.emplace(40, 'n'), OWNER("note"));
	if (id % 3 == 1)
		truth::string(shipment->destination.emplace<1>(50, 'd'), OWNER("destination"));
	if (id % 3 == 2)
		truth::vector(shipment->destination.emplace<2>(3), "std::vector<Scan>",
		              OWNER("destination"));
	if (id % 4 == 0)
		truth_label(&shipment->paperwork.emplace<Customs>(), "Customs", OWNER("paperwork"));
	if (id % 5 == 0) {
		shipment->on_delivery = Notifier{id, 3, 60, 0};
		truth_label(shipment->on_delivery.target<Notifier>(), "Notifier", OWNER("on_delivery"));
	}
	for (int hub = 0; hub < id % 4; hub++) {
		truth::Scope scope("Chain<Scan>::Cell", OWNER("scans.first"));
		shipment->scans.push({id * 60L, hub});
	}
	return shipment;
}

static std::unique_ptr<Loadable> buy_vehicle(int id)
{
	std::unique_ptr<Loadable> vehicle;
	if (id % 3) {
		auto van = std::make_unique<Van>();
		van->speeds.assign(200, 50);
		van->shifts = {6, 6, 14};
		truth::deque(van->speeds, "std::deque<int>", OWNER("speeds"));
		truth::nodes(van->shifts, "std::multiset<int>", OWNER("shifts"));
		vehicle = std::move(van);
	} else {
		vehicle = std::make_unique<Bicycle>();
	}
	truth_label(vehicle.get(), id % 3 ? "Van" : "Bicycle", OWNER("fleet"));
	truth::string(vehicle->registration, OWNER("registration"));
	vehicle->seals = {id, id + 1};
	truth::nodes(vehicle->seals, "std::forward_list<long>", OWNER("seals"));
	return vehicle;
}

int main()
{
	g_depot = new Depot;
	Depot &depot = *g_depot;
	truth_label(g_depot, "Depot", "g_depot");
	depot.fleet.resize(40);
	for (int id = 0; id < 1200; id++) {
		Shipment *&slot = depot.shipments[truth_random(&seed, 250)];
		delete slot;
		slot = book(id);
		if (id % 8 == 0)
			depot.fleet[truth_random(&seed, 40)] = buy_vehicle(id);
		auto incident = depot.incidents.emplace(
		    id / 3, std::make_tuple(id, "nobody answered at the front door"));
		truth::string(std::get<1>(incident->second), OWNER("incidents"));
		if (depot.incidents.size() > 100)
			depot.incidents.erase(depot.incidents.begin());
		auto &dock = depot.docks[id % 4];
		truth::string(dock.emplace_back(id, "pallet for the afternoon round").second,
		              OWNER("docks.second"));
		if (dock.size() > 25)
			dock.pop_front();
	}
	truth::hashed(depot.shipments, "std::unordered_map<int, Shipment *>", OWNER("shipments"));
	truth::nodes(depot.customers, "std::map<int, std::shared_ptr<Customer>>", OWNER("customers"));
	truth::vector(depot.fleet, "std::vector<std::unique_ptr<Loadable>>", OWNER("fleet"));
	truth::nodes(depot.incidents, "std::multimap<int, std::tuple<int, std::string>>",
	             OWNER("incidents"));
	for (const auto &dock : depot.docks)
		truth::nodes(dock, "std::list<std::pair<int, std::string>>", OWNER("docks"));
	truth_dump();
}
