# An extension module for Cython. Each function calls the next, and all the time is spent in `add_up`.

cdef double add_up(long count):
    cdef double total = 0
    cdef long i
    for i in range(count):
        total = total * 0.5 + i
    return total


cdef class Cart:
    cpdef double total(self, long count):
        return add_up(count)


def price_list(cart):
    def first(count):
        return cart.total(count)

    while True:
        yield first(1000000)


def take_one(prices):
    return next(prices)


# Its symbol also reads as that of `user` in the scope `loaded`.
def loaded_user():
    prices = price_list(Cart())
    while True:
        take_one(prices)
