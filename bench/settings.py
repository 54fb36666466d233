"""The kinds of value that ids take. The upper limits are what one worker can hold."""

from typing import Annotated

from pydantic import Field

Positive = Annotated[float, Field(gt=0, le=1e100, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, le=1e100, allow_inf_nan=False)]
Share = Annotated[float, Field(gt=0, le=1, allow_inf_nan=False)]
Count = Annotated[int, Field(ge=1, le=10**9)]
Width = Annotated[int, Field(ge=1, le=1024)]
Few = Annotated[int, Field(ge=1, le=32)]
Several = Annotated[int, Field(ge=2, le=1000)]
