// C++ structures in which several pointers compete for a block. Usage: classes SEED
#include "order/shuffle.h"

#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <unordered_map>
#include <variant>
#include <vector>

void *operator new(size_t size)
{
	return shuffled_calloc(size);
}

void operator delete(void *block) noexcept
{
	free(block);
}

void operator delete(void *block, size_t) noexcept
{
	free(block);
}

struct Price {
	double net, gross;
};

struct Product {
	std::variant<long, std::unique_ptr<Price>> price;
	std::shared_ptr<Price> discount;
	Product *similar = nullptr;
};

// The members that only borrow come first, by place and by name.
struct Catalog {
	std::vector<Product *> featured;
	std::unordered_map<int, Product *> index;
	std::map<int, std::unique_ptr<Product>> products;
	std::list<std::string> remarks;
};

Catalog g_catalog;

static void build_catalog()
{
	for (int i = 0; i < 24; i++) {
		Product *product = (g_catalog.products[i] = std::make_unique<Product>()).get();
		product->similar = g_catalog.products[i / 2].get();
		g_catalog.index[i] = product;
		if (i % 4 == 0)
			g_catalog.featured.push_back(product);
		expect("borrowed", product, "Product", "g_catalog.products[]");
		if (i % 2)
			expect("union", product->price.emplace<1>(std::make_unique<Price>()).get(), "Price",
			       "g_catalog.products → Product.price");
		product->discount = std::make_shared<Price>();
		expect("containers", product->discount.get(), "Price",
		       "g_catalog.products → Product.discount");
		expect("containers", g_catalog.remarks.emplace_back(40, 'r').data(), "std::string buffer",
		       "g_catalog.remarks[]");
	}
	expect("containers", g_catalog.featured.data(), "std::vector<Product *> buffer",
	       "g_catalog.featured");
}

struct Expr {
	virtual ~Expr() = default;
};

struct Number : Expr {
	double value = 1;
};

struct Negate : Expr {
	Expr *operand = nullptr;
};

struct Sum : Expr {
	std::unique_ptr<Expr> lhs, rhs;
};

struct Call : Expr {
	std::vector<std::unique_ptr<Expr>> arguments;
};

// The classes follow one another in no pattern, so the heap has hundreds of different paths.
struct Grower {
	const char *name;
	std::string root;
	uint64_t seed;

	template <class T> T *make(const char *type, const std::string &step)
	{
		T *node = new T;
		bool is_direct_leak = step.empty() && root[0] == '(';
		expect(is_direct_leak ? "leaked" : name, node, type, (root + step).c_str());
		return node;
	}

	Expr *grow(int depth, const std::string &step)
	{
		if (!depth)
			return make<Number>("Number", step);
		unsigned choice = step.empty() ? 0 : truth_random(&seed, 3);
		if (choice == 0) {
			Sum *sum = make<Sum>("Sum", step);
			sum->lhs.reset(grow(depth - 1, " → Sum.lhs"));
			sum->rhs.reset(grow(depth - 1, " → Sum.rhs"));
			return sum;
		}
		if (choice == 1) {
			Negate *negate = make<Negate>("Negate", step);
			negate->operand = grow(depth - 1, " → Negate.operand");
			return negate;
		}
		Call *call = make<Call>("Call", step);
		for (int i = 0; i < 3; i++)
			call->arguments.emplace_back(grow(depth - 1, " → Call.arguments[]"));
		return call;
	}
};

Expr *g_formula;

static void build_formula()
{
	g_formula = Grower{"tree", "g_formula", 1}.grow(8, "");
}

static void build_leaks()
{
	for (uint64_t seed = 2; seed < 5; seed++)
		Grower{"leaked-indirect", "(leaked) → Sum", seed}.grow(3, "");
}

// The mutex comes first, so a guard has the address of the whole block.
struct Log {
	std::mutex mutex;
	std::vector<char> pending = std::vector<char>(200);
};

struct Services {
	Log *guarded, *passed, *cached;
};

struct Context {
	int id;
	Services *services;
};

Context *g_context;
thread_local Log *t_log;

static Log *new_log(const char *name, const std::string &member)
{
	Log *log = new Log;
	std::string owner = "g_context → Context.services → Services." + member;
	expect(name, log, "Log", owner.c_str());
	expect(name, log->pending.data(), "std::vector<char> buffer",
	       (owner + " → Log.pending").c_str());
	return log;
}

static void build_context()
{
	g_context =
	    new Context{1, new Services{new_log("guard", "guarded"), new_log("argument", "passed"),
	                                new_log("thread-local", "cached")}};
}

__attribute__((noinline)) static void work(Log *volatile log)
{
	t_log = g_context->services->cached;
	std::unique_lock<std::mutex> guard(g_context->services->guarded->mutex);
	asm volatile("" : : "r"(&guard) : "memory");
	truth_park();
	log->pending.clear();
}

int main(int argc, char **argv)
{
	void (*builders[])() = {build_catalog, build_formula, build_leaks, build_context, nullptr};
	if (argc != 2)
		return 2;
	build_shuffled(argv[1], builders);
	std::thread worker(work, g_context->services->passed);
	truth_await(1);
	truth_dump();
	worker.join();
}
