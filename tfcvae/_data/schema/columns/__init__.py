"""Each type of column fills a range of the tensor, by plain arithmetic on a few stored numbers."""

from tfcvae._data.schema.columns.base import Column as Column
from tfcvae._data.schema.columns.base import TensorBlock as TensorBlock
from tfcvae._data.schema.columns.base import field_values as field_values
from tfcvae._data.schema.columns.categories import CategoryColumn as CategoryColumn
from tfcvae._data.schema.columns.numbers import CLIP as CLIP
from tfcvae._data.schema.columns.numbers import PERIODS as PERIODS
from tfcvae._data.schema.columns.numbers import RANK_SCALE as RANK_SCALE
from tfcvae._data.schema.columns.numbers import DateColumn as DateColumn
from tfcvae._data.schema.columns.numbers import NumberColumn as NumberColumn
from tfcvae._data.schema.columns.text import TextColumn as TextColumn

COLUMNS: dict[str, type[Column]] = {
    column.type: column for column in (NumberColumn, DateColumn, CategoryColumn, TextColumn)
}
