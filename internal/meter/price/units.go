package price

// Unit is something that a provider counts and charges for. The units are those of genai-prices.
type Unit int

// The units. Each comes before the units that it is a part of.
const (
	CacheAudioRead Unit = iota
	CacheImageRead
	CacheWrite1h
	CacheRead
	CacheWrite
	InputAudio
	InputImage
	InputVideo
	Input
	OutputAudio
	OutputImage
	OutputVideo
	OutputReasoning
	Output
	WebSearches
	FileSearches
	// ModelSearches are those that a search model makes without being given a tool.
	ModelSearches
	AudioSeconds
	Characters
	Images
	requests
	unitCount
)

// Usage counts the units of one call. A count includes its parts: Input holds CacheRead, and Output holds OutputReasoning.
type Usage [unitCount]int64

// Units is a set of units.
type Units uint32

// Sets of the kinds of input that can cost more than plain text.
const (
	Writes     Units = 1 << CacheWrite
	LongWrites Units = Writes | 1<<CacheWrite1h
	Media      Units = 1<<InputAudio | 1<<InputImage | 1<<InputVideo | 1<<CacheAudioRead | 1<<CacheImageRead

	plainInput Units = 1<<Input | 1<<CacheRead
	anyOutput  Units = 1<<Output | 1<<OutputAudio | 1<<OutputImage | 1<<OutputVideo | 1<<OutputReasoning
)

func (s Units) has(u Unit) bool { return s&(1<<u) != 0 }

const million = 1_000_000

// units gives each unit's key in the table, how many of it a rate pays for, and the units that it is a part of.
var units = [unitCount]struct {
	key    string
	per    uint64
	partOf Units
}{
	CacheAudioRead:  {"cache_audio_read_mtok", million, 1<<Input | 1<<CacheRead | 1<<InputAudio},
	CacheImageRead:  {"cache_image_read_mtok", million, 1<<Input | 1<<CacheRead | 1<<InputImage},
	CacheWrite1h:    {"cache_write_1h_mtok", million, 1<<Input | 1<<CacheWrite},
	CacheRead:       {"cache_read_mtok", million, 1 << Input},
	CacheWrite:      {"cache_write_mtok", million, 1 << Input},
	InputAudio:      {"input_audio_mtok", million, 1 << Input},
	InputImage:      {"input_image_mtok", million, 1 << Input},
	InputVideo:      {"input_video_mtok", million, 1 << Input},
	Input:           {"input_mtok", million, 0},
	OutputAudio:     {"output_audio_mtok", million, 1 << Output},
	OutputImage:     {"output_image_mtok", million, 1 << Output},
	OutputVideo:     {"output_video_mtok", million, 1 << Output},
	OutputReasoning: {"output_reasoning_mtok", million, 1 << Output},
	Output:          {"output_mtok", million, 0},
	WebSearches:     {"web_searches_kcount", 1000, 0},
	FileSearches:    {"storage_searches_kcount", 1000, 0},
	ModelSearches:   {"search_kcount", 1000, 0},
	AudioSeconds:    {"audio_hours", 3600, 0},
	Characters:      {"input_mchars", million, 0},
	Images:          {"images_kcount", 1000, 0},
	requests:        {"requests_kcount", 1000, 0},
}
