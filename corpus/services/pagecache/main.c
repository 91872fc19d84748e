// A file system's caches: hashed inodes inside their driver's struct, dentries, and paged files.
#include <stddef.h>

#include "truth.h"

#define ENTRY(at, type, member) ((type *)((char *)(at)-offsetof(type, member)))
#define BUCKETS 128
#define INODES 700

struct list_head {
	struct list_head *next, *prev;
};
struct hlist_node {
	struct hlist_node *next, **pprev;
};
struct hlist_head {
	struct hlist_node *first;
};
struct tree_node {
	struct tree_node *left, *right;
};
struct buffer_head {
	uint64_t block;
	struct buffer_head *sibling;
	unsigned char *data;
};
struct page {
	unsigned long flags;
	struct inode *host;
	struct list_head lru;
	uint64_t index;
	struct tree_node node;
	unsigned char *contents;
	void *buffers;
};
struct dentry {
	struct inode *inode;
	char *name;
	struct list_head alias;
	char short_name[24];
};
struct inode {
	enum {
		KIND_FILE,
		KIND_SYMLINK,
		KIND_DEVICE
	} kind;
	uint64_t number;
	struct hlist_node hash;
	struct list_head aliases;
	struct tree_node *pages;
	union {
		char *target;
		uint64_t device;
	};
};
struct extent {
	uint64_t start;
	uint32_t logical, length;
};
struct disk_inode {
	uint32_t generation, extent_count;
	struct extent *extents;
	struct inode vfs;
	uint64_t created;
};

static struct hlist_head *g_inodes;
static struct list_head g_lru = {&g_lru, &g_lru};
static uint64_t g_seed = 11;

// Both the file and the LRU list hold a page.
#define IN_PAGE(member) "g_inodes > " member " | g_lru > " member

static unsigned roll(unsigned limit)
{
	return truth_random(&g_seed, limit);
}

static void list_add(struct list_head *head, struct list_head *node)
{
	*node = (struct list_head){head->next, head};
	head->next->prev = node;
	head->next = node;
}

static void list_del(struct list_head *node)
{
	node->prev->next = node->next;
	node->next->prev = node->prev;
}

static void add_alias(struct inode *inode)
{
	char name[64];
	int length = snprintf(name, sizeof(name), "file-%0*u.dat", 1 + (int)roll(24), roll(9999));
	struct dentry *dentry = truth_malloc(sizeof(*dentry), "dentry", "g_inodes > vfs.aliases");
	dentry->inode = inode;
	dentry->name = length < (int)sizeof(dentry->short_name)
	                   ? memcpy(dentry->short_name, name, length + 1)
	                   : truth_strdup(name, "g_inodes > name");
	list_add(&inode->aliases, &dentry->alias);
}

static struct inode *inode_get(uint64_t number)
{
	struct hlist_head *head = &g_inodes[number % BUCKETS];
	for (struct hlist_node *node = head->first; node; node = node->next)
		if (ENTRY(node, struct inode, hash)->number == number)
			return ENTRY(node, struct inode, hash);
	struct disk_inode *disk = truth_calloc(1, sizeof(*disk), "disk_inode", "g_inodes");
	struct inode *inode = &disk->vfs;
	disk->generation = roll(1000);
	disk->created = 1700000000 + number;
	inode->number = number;
	inode->kind = number % 7 == 0 ? KIND_SYMLINK : number % 11 == 0 ? KIND_DEVICE : KIND_FILE;
	if (inode->kind == KIND_SYMLINK) {
		inode->target = truth_strdup("../shared/current", "g_inodes > vfs.target");
	} else if (inode->kind == KIND_DEVICE) {
		inode->device = 0x800 + number;
	} else {
		disk->extent_count = 2 + roll(5);
		disk->extents = truth_malloc(disk->extent_count * sizeof(struct extent), "extent[]",
		                             "g_inodes > extents");
		for (uint32_t i = 0; i < disk->extent_count; i++)
			disk->extents[i] = (struct extent){roll(1 << 24), i * 8, 8};
	}
	inode->aliases = (struct list_head){&inode->aliases, &inode->aliases};
	add_alias(inode);
	inode->hash = (struct hlist_node){head->first, &head->first};
	if (head->first)
		head->first->pprev = &inode->hash.next;
	head->first = &inode->hash;
	return inode;
}

static struct page *page_get(struct inode *inode, uint64_t index)
{
	struct tree_node **at = &inode->pages;
	while (*at) {
		struct page *page = ENTRY(*at, struct page, node);
		if (page->index == index) {
			list_del(&page->lru);
			list_add(&g_lru, &page->lru);
			return page;
		}
		at = index < page->index ? &(*at)->left : &(*at)->right;
	}
	struct page *page = truth_calloc(1, sizeof(*page), "page", "g_inodes > pages | g_lru");
	page->host = inode;
	page->index = index;
	page->contents = truth_malloc(1024, "unsigned char[]", IN_PAGE("contents"));
	memset(page->contents, (int)index, 1024);
	*at = &page->node;
	list_add(&g_lru, &page->lru);
	return page;
}

// The buffers of a page form a ring, and point into its contents.
static void page_dirty(struct page *page)
{
	page->flags |= 1;
	if (page->buffers)
		return;
	struct buffer_head *ring[2];
	for (int i = 0; i < 2; i++)
		ring[i] = truth_malloc(sizeof(struct buffer_head), "buffer_head", IN_PAGE("buffers"));
	for (int i = 0; i < 2; i++)
		*ring[i] = (struct buffer_head){page->index * 2 + i, ring[!i], page->contents + 512 * i};
	page->buffers = ring[0];
}

static void drop_pages(struct tree_node *node)
{
	if (!node)
		return;
	drop_pages(node->left);
	drop_pages(node->right);
	struct page *page = ENTRY(node, struct page, node);
	struct buffer_head *buffer = page->buffers;
	if (buffer)
		truth_free(buffer->sibling);
	truth_free(buffer);
	list_del(&page->lru);
	truth_free(page->contents);
	truth_free(page);
}

static void inode_evict(struct inode *inode)
{
	drop_pages(inode->pages);
	for (struct list_head *at = inode->aliases.next; at != &inode->aliases;) {
		struct dentry *dentry = ENTRY(at, struct dentry, alias);
		at = at->next;
		if (dentry->name != dentry->short_name)
			truth_free(dentry->name);
		truth_free(dentry);
	}
	*inode->hash.pprev = inode->hash.next;
	if (inode->hash.next)
		inode->hash.next->pprev = inode->hash.pprev;
	if (inode->kind == KIND_SYMLINK)
		truth_free(inode->target);
	struct disk_inode *disk = ENTRY(inode, struct disk_inode, vfs);
	truth_free(disk->extents);
	truth_free(disk);
}

int main(void)
{
	g_inodes = truth_calloc(BUCKETS, sizeof(*g_inodes), "hlist_head[]", "g_inodes");
	for (int step = 0; step < 6000; step++) {
		struct inode *inode = inode_get(1 + roll(INODES));
		unsigned action = roll(10);
		if (action < 2) {
			inode_evict(inode);
		} else if (action == 2) {
			add_alias(inode);
		} else if (inode->kind == KIND_FILE) {
			struct page *page = page_get(inode, roll(16));
			if (action > 7)
				page_dirty(page);
		}
	}
	truth_dump();
	return 0;
}
