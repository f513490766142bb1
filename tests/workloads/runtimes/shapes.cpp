/* C++ with a namespace, a template, a virtual call and an operator.
 * Truth: main > geometry::Canvas::operator() > geometry::Polygon<double, 5>::area. */
#include "../workload.h"

namespace geometry
{

struct Shape {
    virtual ~Shape() = default;
    virtual void area(double end_s) const = 0;
};

template <typename Number, int sides> struct Polygon : Shape {
    FRAME void area(double end_s) const override
    {
        BURN_UNTIL(end_s);
    }
};

struct Canvas {
    FRAME void operator()(const Shape &shape, double end_s) const
    {
        shape.area(end_s);
        NO_TAIL_CALL();
    }
};

} // namespace geometry

int main(int argc, char **argv)
{
    geometry::Canvas()(geometry::Polygon<double, 5>(), ready(argc, argv));
    puts("shapes=1");
    return 0;
}
