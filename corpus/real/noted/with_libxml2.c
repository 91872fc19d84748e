// A document that is kept and one that is lost. Each part says in `type` what it is.
#include "noted.h"

#include <libxml/entities.h>
#include <libxml/parser.h>

xmlDoc *g_kept;

static const char text[] =
    "<!DOCTYPE order [<!ELEMENT order ANY><!ELEMENT item ANY><!ATTLIST item sku CDATA "
    "#IMPLIED><!ENTITY shop 'a shop'>]>"
    "<order xmlns='urn:orders'><!-- a comment --><item sku='1' count='2'>a "
    "text of some length</item>"
    "<item sku='2'>short<part><part>deep</part></part></item></order>";

static void note_part(const char *kind, const void *part, const char *type, const char *owner)
{
	char what[128];
	snprintf(what, sizeof(what), "%s|%s", type, owner);
	note(kind, part, what);
}

static void note_nodes(const xmlNode *node, const char *owner)
{
	for (; node; node = node->next) {
		if (node->type == XML_DTD_NODE)
			continue;
		note_part("node", node, "_xmlNode", owner);
		note_nodes(node->children, owner);
		if (node->type != XML_ELEMENT_NODE)
			continue;
		if (node->nsDef)
			note_part("node", node->nsDef, "_xmlNs", owner);
		for (const xmlAttr *attribute = node->properties; attribute; attribute = attribute->next) {
			note_part("node", attribute, "_xmlAttr", owner);
			note_nodes(attribute->children, owner);
		}
	}
}

static xmlDoc *parse(const char *owner)
{
	xmlDoc *document = xmlReadMemory(text, sizeof(text) - 1, "order.xml", NULL, XML_PARSE_COMPACT);
	note_part("node", document, "_xmlDoc", owner);
	note_nodes(document->children, owner);
	note_part("dtd", document->intSubset, "_xmlDtd", owner);
	const xmlElement *element = xmlGetDtdElementDesc(document->intSubset, BAD_CAST "order");
	const xmlAttribute *attribute =
	    xmlGetDtdAttrDesc(document->intSubset, BAD_CAST "item", BAD_CAST "sku");
	const xmlEntity *entity = xmlGetDocEntity(document, BAD_CAST "shop");
	note_part("dtd", element, "_xmlElement", owner);
	note_part("dtd", attribute, "_xmlAttribute", owner);
	note_part("dtd", entity, "_xmlEntity", owner);
	return document;
}

static void fill(void)
{
	parse("(leaked) → _xmlDoc");
	g_kept = parse("g_kept");
}

int main(void)
{
	dump_after(fill);
}
