// One compilation unit of a large program. It has only private names, so that it can be linked in
// many times over.
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <regex>
#include <string>
#include <unordered_map>
#include <vector>

struct Route {
	std::regex pattern;
	std::function<std::string(const std::smatch &)> handler;
	std::map<std::string, std::vector<std::string>> headers;
};

struct Router {
	std::unordered_map<std::string, std::shared_ptr<Route>> routes;
	std::deque<std::string> log;
};

static Router *router;

__attribute__((used)) static void route(const std::string &path)
{
	router = router ? router : new Router;
	auto &added = router->routes[path] = std::make_shared<Route>();
	added->pattern = path;
	std::smatch match;
	if (std::regex_match(path, match, added->pattern))
		router->log.push_back(added->handler(match));
}
