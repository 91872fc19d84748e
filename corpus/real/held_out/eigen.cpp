// A robot that maps its surroundings, on Eigen.
#include "../causes.h"

#include <eigen3/Eigen/Core>
#include <map>
#include <memory>

struct Keyframe {
	Eigen::Matrix4d pose;
	Eigen::MatrixXf descriptors;
};

struct Mapper {
	std::map<int, std::shared_ptr<Keyframe>> keyframes;
	Eigen::MatrixXd trajectory;
};

std::unique_ptr<Mapper> g_mapper;

static void add_keyframe(int number)
{
	auto keyframe = std::make_shared<Keyframe>();
	keyframe->pose.setIdentity();
	keyframe->descriptors.setConstant(32, 60 + number % 80, 0.5F);
	g_mapper->keyframes[number] = keyframe;
}

static void record_state(int number)
{
	Eigen::MatrixXd &trajectory = g_mapper->trajectory;
	if (number == trajectory.cols())
		trajectory.conservativeResize(12, 2 * number + 1);
	trajectory.col(number).setConstant(number * 0.01);
}

int main()
{
	g_mapper = std::make_unique<Mapper>();
	static const cause causes[] = {
	    {"keyframes", 700, add_keyframe}, {"trajectory", 110000, record_state}, {}};
	return grow_on_request(causes);
}
