// A display server in older C++: class hierarchies with multiple and virtual inheritance, raw
// owning pointers, new[] with and without a cookie, and a hidden implementation.
#pragma once

#include "services/truth_std.h"
#include <memory>
#include <string>
#include <vector>

namespace ui
{
class Object
{
  public:
	virtual ~Object() = default;
	virtual void describe(const char *owner) const = 0;

  protected:
	std::string id_ = "object-with-a-generated-name";
};

class Widget : public virtual Object
{
  public:
	Widget *parent = nullptr;
	int x = 0, y = 0;
};

class Focusable : public virtual Object
{
  public:
	int tab_index = 0;
};

class InputHandler
{
  public:
	virtual ~InputHandler() = default;
	virtual void describe_handler() const = 0;
};

class Scene
{
  public:
	Scene();
	~Scene();
	void open_window(uint64_t *seed);
	void close_window(uint64_t *seed);
	void describe() const;

  private:
	struct Impl;
	std::unique_ptr<Impl> impl_;
};

// Appends the new widgets that take the focus to `tab_order`.
std::unique_ptr<Widget> make_widget(uint64_t *seed, int depth, std::vector<Focusable *> *tab_order);
InputHandler *make_handler(uint64_t *seed);
} // namespace ui
