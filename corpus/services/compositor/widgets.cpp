#include "scene.h"

namespace ui
{
struct TextRun {
	std::string font = "DejaVu Sans Condensed Oblique";
	float width = 0;
};

struct Pixel {
	uint8_t red, green, blue, alpha;
};

class Label : public Widget
{
  public:
	explicit Label(size_t count) : runs_(new TextRun[count]), run_count_(count)
	{
	}
	~Label() override
	{
		delete[] runs_;
	}
	void describe(const char *owner) const override
	{
		truth_label(this, "ui::Label", owner);
		truth::string(id_, "main()::scene > id_");
		truth_label(runs_, "ui::TextRun[]", "main()::scene > runs_");
		for (size_t i = 0; i < run_count_; i++)
			truth::string(runs_[i].font, "main()::scene > font");
	}

  private:
	TextRun *runs_;
	size_t run_count_;
};

class Button : public Focusable, public Widget
{
  public:
	explicit Button(size_t side) : icon_(new Pixel[side * side]()), caption_(side * 5, 'b')
	{
	}
	void describe(const char *owner) const override
	{
		truth_label(this, "ui::Button", owner);
		truth::string(id_, "main()::scene > id_");
		truth_label(icon_.get(), "ui::Pixel[]", "main()::scene > icon_");
		truth::string(caption_, "main()::scene > caption_");
	}

  private:
	std::unique_ptr<Pixel[]> icon_;
	std::string caption_;
};

class Panel : public Widget
{
  public:
	void describe(const char *owner) const override
	{
		truth_label(this, "ui::Panel", owner);
		truth::string(id_, "main()::scene > id_");
		truth::vector(children, "std::vector<std::unique_ptr<ui::Widget>>",
		              "main()::scene > children");
		for (const auto &child : children)
			child->describe("main()::scene > children");
	}

	std::vector<std::unique_ptr<Widget>> children;
};

std::unique_ptr<Widget> make_widget(uint64_t *seed, int depth, std::vector<Focusable *> *tab_order)
{
	unsigned choice = truth_random(seed, depth ? 5 : 2);
	if (choice == 0)
		return std::make_unique<Label>(1 + truth_random(seed, 4));
	if (choice == 1) {
		auto button = std::make_unique<Button>(3 + truth_random(seed, 8));
		tab_order->push_back(button.get());
		return button;
	}
	auto panel = std::make_unique<Panel>();
	for (unsigned i = 1 + truth_random(seed, 4); i > 0; i--) {
		panel->children.push_back(make_widget(seed, depth - 1, tab_order));
		panel->children.back()->parent = panel.get();
	}
	return panel;
}

class Animation
{
  public:
	virtual ~Animation() = default;

  protected:
	double progress_ = 0.5;
};

// Held through its second base, so the pointer is not to the start of the block.
template <class Sample> class Gesture : public Animation, public InputHandler
{
  public:
	Gesture(const char *type, const char *samples_type) : type_(type), samples_type_(samples_type)
	{
	}
	void describe_handler() const override
	{
		truth_label(this, type_, "main()::scene > handler");
		truth_label(samples_.get(), samples_type_, "main()::scene > samples_");
	}

  private:
	const char *type_, *samples_type_;
	std::unique_ptr<Sample[]> samples_{new Sample[24]()};
};

InputHandler *make_handler(uint64_t *seed)
{
	if (truth_random(seed, 2))
		return new Gesture<float>("ui::Gesture<float>", "float[]");
	return new Gesture<int64_t>("ui::Gesture<long>", "long[]");
}
} // namespace ui
