#include "scene.h"

namespace ui
{
struct Damage {
	int left, top, right, bottom;
	Damage *next;
};

struct Layer {
	std::vector<float> opacity = std::vector<float>(6, 1.0f);
};

struct Window {
	~Window()
	{
		delete handler;
		delete[] title;
		while (Damage *first = damage) {
			damage = first->next;
			delete first;
		}
	}

	std::vector<Focusable *> tab_order;
	std::unique_ptr<Widget> content;
	InputHandler *handler = nullptr;
	char *title = nullptr;
	Damage *damage = nullptr;
	std::unique_ptr<Layer[]> layers{new Layer[3]};
};

struct Scene::Impl {
	Window *focused = nullptr;
	std::vector<Window *> windows;
};

Scene::Scene() : impl_(new Impl)
{
}

Scene::~Scene()
{
	for (Window *window : impl_->windows)
		delete window;
}

void Scene::open_window(uint64_t *seed)
{
	Window *window = new Window;
	window->content = make_widget(seed, 3, &window->tab_order);
	window->handler = make_handler(seed);
	window->title = new char[40];
	snprintf(window->title, 40, "Untitled document %zu", impl_->windows.size());
	for (int i = int(truth_random(seed, 5)); i > 0; i--)
		window->damage = new Damage{i, i, 640, 480, window->damage};
	impl_->windows.push_back(window);
	impl_->focused = window;
}

void Scene::close_window(uint64_t *seed)
{
	auto window = impl_->windows.begin() + truth_random(seed, impl_->windows.size());
	if (impl_->focused == *window)
		impl_->focused = nullptr;
	delete *window;
	impl_->windows.erase(window);
}

void Scene::describe() const
{
	truth_label(impl_.get(), "ui::Scene::Impl", "main()::scene.impl_");
	truth::vector(impl_->windows, "std::vector<ui::Window *>", "main()::scene > windows");
	for (const Window *window : impl_->windows) {
		truth_label(window, "ui::Window", "main()::scene > windows");
		truth::vector(window->tab_order, "std::vector<ui::Focusable *>",
		              "main()::scene > tab_order");
		window->content->describe("main()::scene > content");
		window->handler->describe_handler();
		truth_label(window->title, "char[]", "main()::scene > title");
		for (const Damage *damage = window->damage; damage; damage = damage->next)
			truth_label(damage, "ui::Damage", "main()::scene > damage");
		truth_label(window->layers.get(), "ui::Layer[]", "main()::scene > layers");
		for (int i = 0; i < 3; i++)
			truth::vector(window->layers[i].opacity, "std::vector<float>",
			              "main()::scene > opacity");
	}
}
} // namespace ui
