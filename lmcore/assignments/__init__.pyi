from .catalogue import ASSIGNMENTS as ASSIGNMENTS
from .checks import check_step as check_step
from .grading import grade as grade
from .starters import write_starter as write_starter
from .workbook import Workbook as Workbook
