C     Fixed form as old programs have it: tabs, sequence columns, common,
C     a statement function, a jump to the end of a loop, and run-time steps.
C fast
      SUBROUTINE OLD(N, X, INCX, Y, INCY, ALPHA)                        OLD00010
      IMPLICIT REAL*8 (A-H, O-Z)                                        OLD00020
      PARAMETER (ZERO = 0.0D0, M = 6)
      DIMENSION X(*), Y(*)
      COMMON /WORK/ W(M, 20), TOTAL
      DATA BIAS /0.125D0/
      CUBE(T) = T*T*T + BIAS
      IX = 1
C$PRAGMA SCOP
      DO 20 J = 1, N                                                    OLD00030
	IF (X(IX) .EQ. ZERO) GO TO 20
	TEMP = ALPHA*
	1  CUBE(X(IX))
         DO10K=1,M
   10    W(K,J) = W(K,J) + DMAX1(TEMP, DBLE(K))
         TOTAL = TOTAL + TEMP
   20 CONTINUE
      DO 30, I = 1, N*INCY, INCY
         Y(I) = Y(I) + X(IX)
         IX = IX + INCX
   30 END DO
c$pragma endscop
      PRINT *, IX, I
      END
      IMPLICIT REAL*8 (A-H, O-Z)
      COMMON /WORK/ W(6, 20), TOTAL
      DIMENSION X(40), Y(60)
      X = [(1.0D0/I, I = 1, 40)]
      Y = 2
      W = 1
      TOTAL = 0
      CALL OLD(13, X, 2, Y, 3, 1.5D0)
      PRINT '(4Z17)', W, TOTAL, Y
      END
