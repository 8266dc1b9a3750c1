! Components, allocatables, pointers, module variables, complex numbers, logicals and small integers.
! fast
module grids
  implicit none
  integer, parameter :: wp = selected_real_kind(12), halo = 2
  real(wp), parameter :: pi = 4 * atan(1.0_wp)
  type :: particle
    real(wp) :: mass, place(3)
  end type
  type :: grid
    integer :: nx, ny
    real(wp), allocatable :: u(:, :)
    real(wp), pointer :: v(:, :)
  end type
  type(particle) :: swarm(7)
  real(wp), allocatable :: weight(:)
contains
  subroutine step(g, tiles, t, z, keep, small, last)
    type(grid), intent(inout) :: g, tiles(:)
    integer, intent(in) :: t
    complex(wp), intent(inout) :: z(:)
    logical, intent(inout) :: keep(:)
    integer(2), intent(inout) :: small(:)
    integer, intent(out) :: last
    integer :: i, j, k
    !$pragma scop
    do j = 1 - halo, g%ny, halo
      do i = g%nx, 0, -1
        g%u(i, j) = g%v(i + 1, j + halo) * pi + weight(i) ** 3 + tiles(t)%v(i + 1, 1)
      end do
    end do
    do i = 1, size(swarm)
      do k = 1, 3
        swarm(i)%place(k) = swarm(i)%place(k) + sign(sqrt(swarm(i)%mass), real(k - 2, wp))
      end do
    end do
    do i = 1, size(z)
      if (.not. keep(i)) cycle
      z(i) = conjg(z(i)) * (0.5_wp, -1.0_wp) + cmplx(aimag(z(i)), i, wp) / abs(z(i))
      keep(i) = real(z(i)) > 0 .neqv. mod(i, 3) == 0
      small(i) = max(small(i), 3_2) + int(modulo(nint(z(i)%re * 4), 5), 2)
    end do
    !$pragma endscop
    last = i + 100 * j
  end subroutine
end module

program main
  use grids
  implicit none
  type(grid) :: g, tiles(2)
  complex(wp) :: z(8)
  logical :: keep(8)
  integer(2) :: small(8)
  integer :: i, last
  g%nx = 5
  g%ny = 6
  allocate(g%u(0:5, -1:6), g%v(6, 8), weight(0:5), tiles(2)%v(6, 1))
  g%u = 0
  g%v = reshape([(1.0_wp / i, i = 1, 48)], [6, 8])
  tiles(2)%v = 0.25_wp
  weight = [(i / 3.0_wp, i = 0, 5)]
  swarm = [(particle(i, [1, 2, i]), i = 1, 7)]
  z = [(cmplx(i - 4, 1.0_wp / i, wp), i = 1, 8)]
  keep = [(i /= 3, i = 1, 8)]
  small = [(int(i, 2), i = 1, 8)]
  call step(g, tiles, 2, z, keep, small, last)
  print '(4z17)', g%u, swarm, z
  print *, keep, small, last
end program
