// Made by strokewise_trainer/packing.py. They are part of version 1, and can never change.
#include "pack/tables.hpp"

namespace strokewise::packing {

const std::string_view kLearnedTables =
    "....W^s[z~hhhs^.KI...... LIXkmnv~ a~sP6------- 2GH4)&&&&&&& +,-,/:3@H<B=97<6 "
    "(*/1<BAHE<=5501+ (+66DABA;6600-,) 10*$ 1542,&% 3/47653-&% 3.20523520/& 01/124636452:0 "
    "C/A0 G03.E/20 G14.3-10K02-2,31 D-.+,)+),(*),*/2G//*,*)).(*),*.0 22 31 66 D// 6/. "
    "0//000///.--,++****9 -./0111//,-+***')()/ 0//201120./-,,,*++,7 A02--*+)((''- C,+))'''+";

}  // namespace strokewise::packing
