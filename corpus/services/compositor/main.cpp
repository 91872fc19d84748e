#include "scene.h"
#include <pthread.h>

namespace ui
{
struct Tile {
	int column, row;
	std::unique_ptr<uint16_t[]> depth;
};

class Rasterizer
{
  public:
	static void *run(void *)
	{
		std::vector<std::unique_ptr<Tile>> tiles;
		for (int i = 0; i < 60; i++) {
			tiles.emplace_back(new Tile{i % 8, i / 8, std::make_unique<uint16_t[]>(64)});
			truth_label(tiles.back().get(), "ui::Tile", "ui::Rasterizer::run()::tiles");
			truth_label(tiles.back()->depth.get(), "unsigned short[]",
			            "ui::Rasterizer::run()::tiles > depth");
		}
		truth::vector(tiles, "std::vector<std::unique_ptr<ui::Tile>>",
		              "ui::Rasterizer::run()::tiles");
		truth_park();
		return nullptr;
	}
};
} // namespace ui

int main()
{
	pthread_t threads[2];
	for (pthread_t &thread : threads)
		pthread_create(&thread, nullptr, ui::Rasterizer::run, nullptr);
	ui::Scene scene;
	uint64_t seed = 9;
	for (int i = 0; i < 500; i++) {
		scene.open_window(&seed);
		if (i % 5 >= 2)
			scene.close_window(&seed);
	}
	truth_await(2);
	scene.describe();
	truth_dump();
	for (pthread_t thread : threads)
		pthread_join(thread, nullptr);
}
