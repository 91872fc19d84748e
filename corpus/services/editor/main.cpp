// A document editor in an older style: raw new, observers, a non-owning index and an undo stack.
#include <algorithm>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "services/truth_std.h"

#define DOC(member) "g_editor > " member

static uint64_t seed = 23;

static unsigned roll(unsigned limit)
{
	return truth_random(&seed, limit);
}

struct Style {
	std::string font;
	int points;
};

struct Run {
	std::string text;
	std::shared_ptr<Style> style;
};

class Block
{
  public:
	virtual ~Block()
	{
	}
	virtual void label(const char *owner) const = 0;
	int id = 0;
};

class Paragraph : public Block
{
  public:
	~Paragraph() override
	{
		for (Run *run : runs)
			delete run;
	}
	void label(const char *owner) const override
	{
		truth_label(this, "Paragraph", owner);
		truth::vector(runs, "std::vector<Run *>", DOC("runs"));
		for (const Run *run : runs) {
			truth_label(run, "Run", DOC("runs"));
			truth::string(run->text, DOC("text"));
		}
	}
	std::vector<Run *> runs;
};

class Picture : public Block
{
  public:
	explicit Picture(size_t size) : size(size), pixels(new unsigned char[size]())
	{
	}
	~Picture() override
	{
		delete[] pixels;
	}
	void label(const char *owner) const override
	{
		truth_label(this, "Picture", owner);
		truth_label(pixels, "unsigned char[]", DOC("pixels"));
	}
	size_t size;
	unsigned char *pixels;
};

class Observer
{
  public:
	virtual ~Observer()
	{
	}
	virtual void changed(Block *block) = 0;
};

class Command
{
  public:
	virtual ~Command()
	{
	}
	virtual void undo(struct Document &document) = 0;
	virtual void label() const = 0;
};

struct Document {
	void insert(Block *block)
	{
		blocks.push_back(block);
		byId[block->id] = block;
		for (Observer *observer : observers)
			observer->changed(block);
	}
	void remove(Block *block)
	{
		blocks.remove(block);
		byId.erase(block->id);
		for (Observer *observer : observers)
			observer->changed(nullptr);
	}
	std::map<int, Block *> byId;
	std::list<Block *> blocks;
	std::vector<Observer *> observers;
	std::deque<Command *> history;
};

class InsertBlock : public Command
{
  public:
	explicit InsertBlock(Block *block) : inserted(block)
	{
	}
	void undo(Document &document) override
	{
		document.remove(inserted);
		delete inserted;
	}
	void label() const override
	{
		truth_label(this, "InsertBlock", DOC("history"));
	}
	Block *inserted;
};

class DeleteBlock : public Command
{
  public:
	explicit DeleteBlock(Block *block) : removed(block)
	{
	}
	~DeleteBlock() override
	{
		delete removed;
	}
	void undo(Document &document) override
	{
		document.insert(removed);
		removed = nullptr;
	}
	void label() const override
	{
		truth_label(this, "DeleteBlock", DOC("history"));
		removed->label(DOC("removed"));
	}
	Block *removed;
};

class Widget
{
  public:
	virtual ~Widget()
	{
	}
	int width = 80, height = 24;
};

class View : public Widget, public Observer
{
  public:
	void changed(Block *block) override
	{
		caret = block;
	}
	Block *caret = nullptr;
};

struct Editor {
	std::map<std::string, Document *> documents;
	std::vector<std::shared_ptr<Style>> styles;
	std::vector<Widget *> widgets;
};

Editor *g_editor;

static Block *compose()
{
	if (roll(6) == 0)
		return new Picture(64 + roll(700));
	Paragraph *paragraph = new Paragraph;
	for (unsigned left = 1 + roll(4); left; left--)
		paragraph->runs.push_back(
		    new Run{std::string(4 + roll(70), 'a' + roll(26)), g_editor->styles[roll(24)]});
	return paragraph;
}

static void edit(Document &document, int id)
{
	unsigned choice = roll(10);
	if (choice < 2 && !document.history.empty()) {
		document.history.back()->undo(document);
		delete document.history.back();
		document.history.pop_back();
	} else if (choice < 4 && !document.blocks.empty()) {
		Block *block = *std::next(document.blocks.begin(), roll(document.blocks.size()));
		document.remove(block);
		document.history.push_back(new DeleteBlock(block));
	} else {
		Block *block = compose();
		block->id = id;
		document.insert(block);
		document.history.push_back(new InsertBlock(block));
	}
	if (document.history.size() > 70) {
		delete document.history.front();
		document.history.pop_front();
	}
}

static void label(const Editor &editor)
{
	truth_label(&editor, "Editor", "g_editor");
	truth::nodes(editor.documents, "std::map<std::string, Document *>", DOC("documents"));
	truth::vector(editor.styles, "std::vector<std::shared_ptr<Style>>", DOC("styles"));
	truth::vector(editor.widgets, "std::vector<Widget *>", DOC("widgets"));
	for (const auto &style : editor.styles) {
		truth_label(style.get(), "Style", DOC("styles") " | " DOC("style"));
		truth::string(style->font, DOC("font"));
	}
	for (const Widget *widget : editor.widgets)
		truth_label(widget, "View", DOC("widgets"));
	for (const auto &entry : editor.documents) {
		const Document &document = *entry.second;
		truth::string(entry.first, DOC("documents"));
		truth_label(&document, "Document", DOC("documents"));
		truth::nodes(document.byId, "std::map<int, Block *>", DOC("byId"));
		truth::nodes(document.blocks, "std::list<Block *>", DOC("blocks"));
		truth::vector(document.observers, "std::vector<Observer *>", DOC("observers"));
		truth::deque(document.history, "std::deque<Command *>", DOC("history"));
		// The list and the index hold the same raw pointers, so the two stand equal.
		for (const Block *block : document.blocks)
			block->label(DOC("blocks") " | " DOC("byId"));
		for (const Command *command : document.history)
			command->label();
	}
}

int main()
{
	g_editor = new Editor;
	for (int i = 0; i < 24; i++)
		g_editor->styles.push_back(std::make_shared<Style>(
		    Style{"Liberation Serif Condensed " + std::to_string(i), 8 + i}));
	for (int i = 0; i < 6; i++) {
		Document *document = new Document;
		g_editor->documents["reports/quarterly-summary-" + std::to_string(i)] = document;
		for (int j = 0; j < 2; j++) {
			View *view = new View;
			g_editor->widgets.push_back(view);
			document->observers.push_back(view);
		}
	}
	for (int id = 0; id < 300; id++)
		for (auto &entry : g_editor->documents)
			edit(*entry.second, id);
	label(*g_editor);
	truth_dump();
}
